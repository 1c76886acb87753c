"""`compare`: several methods trained on the same inputs, with significance and cost."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError, Problems
from halfseen.core.lists import listed
from halfseen.extraction.inputs import InputOptions, Inputs
from halfseen.formats.discovery import Place, Places
from halfseen.formats.labels import TableSource
from halfseen.formats.outputs import expanded, files_of
from halfseen.pages.study_page import study_output, write_study
from halfseen.pages.tables import comparison_tables
from halfseen.scoring.significance import wilcoxon_p
from halfseen.studies.cost import cost
from halfseen.studies.evaluate import Run, read_test, summary
from halfseen.studies.trial import Trial
from halfseen.training.request import Request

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
    labelled: str | None = None,
    also: Sequence[Place] = (),
    device: str = "auto",
    ray: str | None = None,
    overwrite: bool = False,
    **inputs: Unpack[InputOptions],
) -> pd.DataFrame:
    """Train several methods on the same labels, and score them side by side.

    Args:
        train: The labels to learn from. A path or a DataFrame.
        test: The labels to score against.
        videos: Videos, or folders of them. They may be left out if `inputs` has other streams.
        output: The folder for the page, the tables and the models.
        methods: A list, or names between commas. The first is the reference. "dyfadet:pose" is a method on one stream,
            and "roc-gcn:guidance=false" one with a setting. By default, halfseen and papers' methods that suit the
            labels.
        seeds: How many times to train each model, with another seed each time.
        epochs: Passes over the labelled footage. By default, chosen from its length.
        holdout: The share of `train` that is set aside to calibrate scores and choose the threshold.
        group: A column of `train`, such as the subject, whose values each stay on one side of the held-out split.
        labelled: "all" if time without a label was watched and is empty, "part" if it is unknown. By default, what the
            file states and the labels show.
        also: Folders that each hold the test recordings under another condition, such as occlusion.
        device: auto, cpu or cuda.
        ray: The address of a Ray cluster to spread the work over.
        overwrite: Replace files in `output` that `compare` did not write, or that were changed since.
        inputs: Other streams and how to read them: see `InputOptions`.

    Returns:
        A row for each method and test, with its scores, its cost, and the p-value of its difference from the first
        method.

    Example:
        >>> hs.compare("train.csv", "test.csv", "videos/", output="comparison", methods="halfseen,gated-srm")
    """
    given = Inputs(videos, **inputs)
    tests = {MAIN_TEST: given} | {name: _condition(folder, given) for name, folder in _named(also).items()}
    target = study_output(output, "compare", overwrite, [train, test, *map(files_of, tests.values())])
    base = Request(epochs=epochs, holdout=holdout, group=group, labelled=labelled)
    requests = {name: _request(name, base) for name in listed(methods or _usual_methods(train, given))}
    trial = Trial(train, test, given, target.path, seeds, device, ray, labelled)
    trained = trial.models(requests, [*tests.values()][1:])
    target.claim()
    rows = []
    accuracy = []
    for name, models in trained:
        costs = None
        for test_name, test_inputs in tests.items():
            truth, sources = read_test(models[0], test, test_inputs, labelled=labelled)
            scores, by_class = summary(truth, [Run.of(model, model.recordings(sources, ray)) for model in models])
            costs = costs or cost(models[0], sources)
            rows.append({"test": test_name, "method": name, "seeds": seeds, **scores, **costs})
            accuracy.append(by_class)
    table = pd.DataFrame(rows)
    classes = pd.DataFrame(accuracy).reset_index(drop=True)
    values = classes.to_numpy()
    table["wilcoxon_p"] = [wilcoxon_p(values[row], values[row % len(tests)]) for row in range(len(table))]
    table.loc[: len(tests) - 1, "wilcoxon_p"] = np.nan
    classes = pd.concat([table[["test", "method"]], classes], axis=1)
    write_study(target, comparison_tables(table), {"compare": table, "by_class": classes})
    return table


def _named(places: Sequence[Place]) -> dict[str, Path]:
    """Each folder by its name, with as many of its parents as tell it from the others and from the main test."""
    folders = {expanded(place).resolve(): expanded(place) for place in places}
    if len(folders) < len(places):
        raise InputError("--also names one folder twice; give each once")
    named = {}
    for folder, given in folders.items():
        others = [(MAIN_TEST,), *(other.parts for other in folders if other != folder)]
        lengths = range(1, len(folder.parts) + 1)
        length = next(n for n in lengths if all(other[-n:] != folder.parts[-n:] for other in others))
        named[Path(*folder.parts[-length:]).as_posix()] = given
    return named


def _request(name: str, base: Request) -> Request:
    method, *words = name.split(":")
    settings = dict(word.split("=", 1) for word in words if "=" in word)
    return replace(base, method=method, streams=[word for word in words if "=" not in word] or None, settings=settings)


def _usual_methods(train: TableSource, inputs: Inputs) -> str:
    if not inputs.labels(train, Problems()).is_clips:
        return USUAL_METHODS
    if inputs.sensors and not (inputs.videos or inputs.features or inputs.depth or inputs.pose):
        return "halfseen"  # no paper's method takes sensors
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
