"""`study`: the tables of one of the three papers on clips, rerun on the user's data."""

from collections.abc import Mapping
from typing import Unpack

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.extraction.inputs import InputOptions, Inputs
from halfseen.formats.discovery import Place, Places
from halfseen.formats.labels import TableSource
from halfseen.formats.outputs import files_of
from halfseen.reports.study_page import study_output, write_study
from halfseen.studies.papers import depth_cca, late_fusion, roc_gcn
from halfseen.studies.trial import Trial
from halfseen.training.request import Request

PAPERS = {"late-fusion": late_fusion.study, "roc-gcn": roc_gcn.study, "depth-cca": depth_cca.study}


def study(
    paper: str,
    train: TableSource,
    test: TableSource,
    videos: Places = None,
    *,
    output: Place,
    seeds: int = 1,
    epochs: int | None = None,
    group: str | None = None,
    labelled: str | None = None,
    settings: Mapping[str, object] | None = None,
    device: str = "auto",
    overwrite: bool = False,
    **inputs: Unpack[InputOptions],
) -> dict[str, pd.DataFrame]:
    """The tables by title. `output` gets them as a page and as CSV, with the models.

    `overwrite` replaces files there that this study did not write, or that were changed since.
    `labelled` is as for `compare`; a clip is always labelled whole.
    """
    if paper not in PAPERS:
        raise InputError(f"there is no study {paper!r}; choose from {', '.join(PAPERS)}")
    given = Inputs(videos, **inputs)
    target = study_output(output, paper, overwrite, [train, test, files_of(given)])
    target.claim()
    trial = Trial(train, test, given, target.path, seeds, device, labelled=labelled)
    tables, figures = PAPERS[paper](trial, Request(paper, settings=settings or {}, epochs=epochs, group=group))
    write_study(target, tables, figures=figures)
    return tables
