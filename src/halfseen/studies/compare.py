"""`compare`: several methods trained on the same inputs, with significance and cost."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from halfseen.core.errors import Problems
from halfseen.core.lists import listed
from halfseen.formats.finding import Place, Places
from halfseen.formats.labels import TableSource
from halfseen.learn.request import Request
from halfseen.perceive.inputs import InputOptions, Inputs
from halfseen.reports.folder import claim
from halfseen.reports.study_page import write_study
from halfseen.reports.tables import comparison_tables
from halfseen.scoring.significance import wilcoxon_p
from halfseen.studies.cost import cost
from halfseen.studies.judging import Run, read_test, summary
from halfseen.studies.trial import Trial

MAIN_TEST = "test"
USUAL_METHODS = "halfseen,actionformer,gated-srm"
PAPER_FOR_STREAM = {"rgb": "late-fusion", "pose": "roc-gcn", "depth": "depth-cca"}


def compare(
    train: TableSource,
    test: TableSource,
    videos: Places = None,
    *,
    output: Place,
    methods: str | Sequence[str] | None = None,
    seeds: int = 1,
    epochs: int | None = None,
    holdout: float = 0.2,
    group: str | None = None,
    also: Sequence[Place] = (),
    device: str = "auto",
    ray: str | None = None,
    **inputs: Unpack[InputOptions],
) -> pd.DataFrame:
    """A row for each method and test. The first method is the reference.

    `dyfadet:pose` names a method on one stream, and `roc-gcn:guidance=false` one with a setting. Each folder in `also`
    holds the test recordings under another condition.
    """
    given = Inputs(videos, **inputs)
    tests = {MAIN_TEST: given} | {Path(folder).resolve().name: _condition(Path(folder), given) for folder in also}
    base = Request(epochs=epochs, holdout=holdout, group=group)
    requests = {name: _request(name, base) for name in listed(methods or _usual_methods(train, given))}
    trained = Trial(train, test, given, Path(output), seeds, device, ray).models(requests, [*tests.values()][1:])
    claim(Path(output), "compare")
    rows, accuracy = [], []
    for name, models in trained:
        costs = None
        for test_name, test_inputs in tests.items():
            truth, sources = read_test(models[0], test, test_inputs)
            scores, by_class = summary(truth, [Run.of(model, model.recordings(sources, ray)) for model in models])
            costs = costs or cost(models[0], sources)
            rows.append({"test": test_name, "method": name, "seeds": seeds, **scores, **costs})
            accuracy.append(by_class)
    table, classes = pd.DataFrame(rows), pd.DataFrame(accuracy).reset_index(drop=True)
    values = classes.to_numpy()
    table["wilcoxon_p"] = [wilcoxon_p(values[row], values[row % len(tests)]) for row in range(len(table))]
    table.loc[: len(tests) - 1, "wilcoxon_p"] = np.nan
    classes = pd.concat([table[["test", "method"]], classes], axis=1)
    write_study(Path(output), "compare", comparison_tables(table), {"compare": table, "by_class": classes})
    return table


def _request(name: str, base: Request) -> Request:
    method, *words = name.split(":")
    settings = dict(word.split("=", 1) for word in words if "=" in word)
    return replace(base, method=method, streams=[word for word in words if "=" not in word] or None, settings=settings)


def _usual_methods(train: TableSource, inputs: Inputs) -> str:
    if not inputs.labels(train, Problems()).is_clips:
        return USUAL_METHODS
    stream = "rgb" if inputs.videos or inputs.features else "depth" if inputs.depth else "pose"
    return f"halfseen,{PAPER_FOR_STREAM[stream]}"


def _condition(folder: Path, inputs: Inputs) -> Inputs:
    """A folder of videos, or one laid out as `extract -o` writes it."""
    pose, features, depth = (
        part if (part := folder / name).is_dir() else None for name in ("poses", "features", "depth")
    )
    return replace(
        inputs, videos=None if pose or features or depth else folder, pose=pose, features=features, depth=depth
    )
