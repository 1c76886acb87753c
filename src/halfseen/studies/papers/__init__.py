"""`study`: the tables of one of the three papers on clips, rerun on the user's data."""

from collections.abc import Mapping
from typing import Unpack

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.extraction.inputs import InputOptions, Inputs
from halfseen.formats.discovery import Place, Places
from halfseen.formats.labels import TableSource
from halfseen.formats.outputs import files_of
from halfseen.pages.study_page import study_output, write_study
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
    """Make a clip paper's own tables, from your data.

    Args:
        paper: "late-fusion", "roc-gcn" or "depth-cca".
        train: The labels to learn from. A path or a DataFrame.
        test: The labels to score against.
        videos: Videos, or folders of them. They may be left out if `inputs` has other streams.
        output: The folder for the page, the tables and the models.
        seeds: How many times to train each model, with another seed each time.
        epochs: Passes over the labelled footage. By default, chosen from its length.
        group: A column of `train`, such as the subject, whose values each stay on one side of the held-out split.
        labelled: As for `compare`. A clip is always labelled whole.
        settings: The method's own, by name, as `--set` gives them.
        device: auto, cpu or cuda.
        overwrite: Replace files in `output` that `study` did not write, or that were changed since.
        inputs: Other streams and how to read them: see `InputOptions`.

    Returns:
        The tables, by title.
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
