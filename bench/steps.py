"""Steps without pauses: the cross-validation behind the default's settings, and its figures on the test recordings.

    python bench/steps.py cross-validate [SET ...] [MODULE.CONSTANT=VALUE ...]
    python bench/steps.py report | leave-one-out [SET ...]

Cross-validation sees training recordings only, and of suturing only people B, D, E and H. A constant of
halfseen.methods.halfseen.steps may be changed for the run, as in `expert.DROPOUT=0.4`.
"""

import ast
import importlib
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import DATA, OUT, SEEDS, show, spread

import halfseen as hs
from halfseen.core.segments import overlap, tiou
from halfseen.extraction.inputs import Inputs
from halfseen.nn.steps import Steps

PACKAGE = "halfseen.methods.halfseen.steps"
CHOOSING_PEOPLE = "BDEH"
FOLDS = 3
FAULTS_PER_RECORDING = 4
COMMON_STEPS = 4
SUTURING = DATA / "suturing"
SENSORS = {"sensors": SUTURING / "sensors", "sensors_rate": 30}
VIDEOS = {"videos": SUTURING / "videos"}


class Task(NamedTuple):
    folder: str
    inputs: dict
    train: str = "train.csv"
    test: str = "test.csv"

    def labels(self, name: str) -> pd.DataFrame:
        return pd.read_csv(DATA / self.folder / name)


TASKS = {
    "sensors": Task("suturing", SENSORS),
    "video": Task("suturing", VIDEOS),
    "three": Task("suturing", VIDEOS, "three.csv", "three_test.csv"),
    **{name: Task(name, {"pose": DATA / name / "poses"}) for name in ("lifting", "assembly", "rats")},
}
LEFT_OUT = {"sensors": SENSORS, "video": VIDEOS, "both": SENSORS | VIDEOS}


def measured(truth: pd.DataFrame, found: pd.DataFrame) -> tuple[float, float]:
    scores = hs.score(truth, found, labelled="part")
    return scores["frame_accuracy"], scores["edit"]


def out_of_fold(folds: list[tuple[pd.DataFrame, pd.DataFrame]], inputs: dict) -> dict:
    found = [hs.train(train, **inputs).predict(**inputs, only=test) for train, test in folds]
    accuracy, edit = measured(pd.concat([test for _, test in folds]), pd.concat(found))
    return {"Frame accuracy": f"{100 * accuracy:.1f}", "Edit": f"{100 * edit:.1f}"}


def folds_of(name: str) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    rows = TASKS[name].labels("train.csv")
    if "subject" not in rows:
        fold = pd.factorize(rows.video)[0] % FOLDS
        return [(rows[fold != own], rows[fold == own]) for own in range(FOLDS)]
    rows = rows[rows.subject.isin(list(CHOOSING_PEOPLE))]
    taught = rows[rows.video.str.endswith("003")] if name == "three" else rows
    return [(taught[taught.subject != own], rows[rows.subject == own]) for own in CHOOSING_PEOPLE]


def cross_validate(*names: str) -> None:
    show({"Set": name} | out_of_fold(folds_of(name), TASKS[name].inputs) for name in names or TASKS)


def leave_one_out(*names: str) -> None:
    rows = pd.read_csv(SUTURING / "all.csv").query("video != 'G001'")  # which has no sensors
    folds = [(rows[rows.subject != own], rows[rows.subject == own]) for own in rows.subject.unique()]
    for name in names or LEFT_OUT:
        show([{"Leaving one person out": name} | out_of_fold(folds, LEFT_OUT[name])])


def surviving_faults(model, truth: pd.DataFrame, inputs: dict) -> pd.DataFrame:
    """Cut out, or play twice, steps that are found in the untouched streams, and see whether the results show it.

    A cut shows if the step is not named between the middles of its neighbours. A repeat shows if each of the two
    has a row of its own, and is timed if at least both of their middles are given to that step.
    """
    rng = np.random.default_rng(0)
    faults = []
    sources = [one for one in model.sources(Inputs(**inputs)) if one.given.name in set(truth.video)]
    for recording in model.recordings(sources):
        steps = Steps.of(recording.scene, model.timeline, model.card.inputs)
        rows = truth[truth.video == recording.name].sort_values("start")
        spans = model.timeline.to_steps(rows[["start", "end"]].to_numpy()).round().astype(int)
        classes = pd.Index(model.card.classes).get_indexer(rows.label)

        def named(label: int, *parts: slice, steps: Steps = steps) -> np.ndarray:
            found = model.candidates(steps[np.r_[parts]])
            return found.spans[found.classes == label]

        clean = model.candidates(steps)
        chosen = [
            row
            for row in rng.permutation(np.arange(1, len(rows) - 1))
            if classes[row] not in classes[[row - 1, row + 1]]
            and (tiou(spans[row], clean.spans[clean.classes == classes[row]]) > 0.5).any()
        ]
        for row in chosen[:FAULTS_PER_RECORDING]:
            start, end = spans[row]
            cut = named(classes[row], slice(0, start), slice(end, len(steps)))
            around = np.array([spans[row - 1].mean(), spans[row + 1].mean() - (end - start)])
            twice = named(classes[row], slice(0, end), slice(start, len(steps)))
            middles = spans[row].mean() + np.array([[0], [end - start]])
            holds = (twice[:, 0] <= middles) & (middles < twice[:, 1])
            is_timed = holds.any(1).all()
            faults.append((not overlap(around, cut).any(), is_timed and not holds.all(0).any(), is_timed))
    return pd.DataFrame(faults, columns=["Cut shows", "Repeat shows", "Repeat is timed"])


def report(*names: str) -> None:
    """Models are kept in the output folder; empty it after changing the code."""
    for name in names or TASKS:
        task = TASKS[name]
        truth = task.labels(task.test)
        runs = []
        durations = []
        for seed in SEEDS:
            if not (path := OUT / "models" / f"steps-{name}-{seed}").exists():
                hs.train(task.labels(task.train), **task.inputs, seed=seed).save(path)
            model = hs.load(path)
            found = model.predict(**task.inputs, only=truth)
            runs.append(measured(truth, found))
            by_class = pd.DataFrame(hs.score(truth, found, labelled="part")["duration_by_class"]).T.astype(float)
            durations.append(by_class.nlargest(COMMON_STEPS, "true_count")[["error", "spread_ratio"]])
            if seed == SEEDS[0]:
                faults = surviving_faults(model, truth, task.inputs)
        accuracy, edit = zip(*runs, strict=True)
        shares = {column: f"{shown.mean():.0%} of {len(shown)}" for column, shown in faults.items()}
        show([{"Set": name, "Frame accuracy": spread(accuracy), "Edit": spread(edit), **shares}])
        show(pd.concat(durations).groupby(level=0).mean().round(3).reset_index(names="Step"))


def change(assignment: str) -> None:
    place, value = assignment.split("=")
    module, _, constant = f"{PACKAGE}.{place}".rpartition(".")
    getattr(importlib.import_module(module), constant)  # a misspelt name must not pass for a setting without effect
    setattr(importlib.import_module(module), constant, ast.literal_eval(value))


if __name__ == "__main__":
    part, *words = sys.argv[1:] or sys.exit(__doc__)
    for word in words:
        if "=" in word:
            change(word)
    parts = {"cross-validate": cross_validate, "report": report, "leave-one-out": leave_one_out}
    parts[part](*(word for word in words if "=" not in word))
