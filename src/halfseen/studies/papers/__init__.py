"""`study`: the tables of one of the three papers on clips, rerun on the user's data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats.finding import Place, Places
from halfseen.formats.labels import TableSource
from halfseen.learn.request import Request
from halfseen.perceive.inputs import InputOptions, Inputs
from halfseen.reports.folder import claim
from halfseen.reports.study_page import write_study
from halfseen.studies.papers import depth_cca, late_fusion, roc_gcn
from halfseen.studies.trial import Trial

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
    settings: Mapping[str, object] | None = None,
    device: str = "auto",
    **inputs: Unpack[InputOptions],
) -> dict[str, pd.DataFrame]:
    """The tables by title. `output` gets them as a page and as CSV, with the models."""
    if paper not in PAPERS:
        raise InputError(f"there is no study {paper!r}; choose from {', '.join(PAPERS)}")
    claim(Path(output), paper)
    trial = Trial(train, test, Inputs(videos, **inputs), Path(output), seeds, device)
    tables, figures = PAPERS[paper](trial, Request(paper, settings=settings or {}, epochs=epochs, group=group))
    write_study(Path(output), paper, tables, figures=figures)
    return tables
