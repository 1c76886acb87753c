"""`compare`: several methods trained on the same inputs, with significance and cost."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
import torch

from halfseen.cluster import spread
from halfseen.core.errors import InputError, Problems
from halfseen.core.lists import listed
from halfseen.formats.finding import Place, Places
from halfseen.formats.labels import Labels, TableSource
from halfseen.formats.model_card import CARD
from halfseen.hardware import Hardware
from halfseen.learn.loading import load
from halfseen.learn.request import Request, groups_of
from halfseen.learn.train import AnyModel, Plan, carry_out, key_of, lesson_of, plan
from halfseen.perceive.inputs import InputOptions, Inputs
from halfseen.perceive.recordings import recordings
from halfseen.progress import say, tracked
from halfseen.reports.folder import claim
from halfseen.reports.study_page import write_study
from halfseen.reports.tables import comparison_tables
from halfseen.scoring.significance import wilcoxon_p
from halfseen.studies.cost import cost
from halfseen.studies.judging import Run, check_truth, read_test, summary

MAIN_TEST = "test"
USUAL_METHODS = "halfseen,actionformer,gated-srm"
PAPER_FOR_STREAM = {"rgb": "late-fusion", "pose": "roc-gcn", "depth": "depth-cca"}


@dataclass(frozen=True)
class Trial:
    """Training and test labels over the same inputs. Models are kept in `folder`, so a rerun goes on from there."""

    train: TableSource
    test: TableSource
    inputs: Inputs
    folder: Path
    seeds: int = 1
    device: str = "auto"
    ray: str | None = None

    def models(
        self, requests: Mapping[str, Request], others: Sequence[Inputs] = ()
    ) -> Iterator[tuple[str, list[AnyModel]]]:
        """A model for each seed of each request. All are checked before the first is trained."""
        if self.seeds < 1:
            raise InputError(f"the number of seeds is {self.seeds}; give 1 or more")
        problems, plans = Problems(), {}
        lesson = lesson_of(self.train, self.inputs, problems)
        for name, request in requests.items():
            with problems.gather():
                plans[name] = [
                    plan(lesson, replace(request, seed=seed), Problems(problems)) for seed in range(self.seeds)
                ]
        truth = self.inputs.labels(self.test, problems)
        for inputs in (self.inputs, *others):
            check_truth(truth, inputs.sources(problems, truth), problems)
        _check_apart(lesson.labels, truth, next(iter(requests.values())).group, problems)
        problems.raise_any()
        return self._trained(plans)

    def _trained(self, plans: Mapping[str, list[Plan]]) -> Iterator[tuple[str, list[AnyModel]]]:
        wanted = [(name, one) for name, planned in plans.items() for one in planned]
        missing = [job for job in wanted if not (self._folder(*job) / CARD).exists()]
        if len(missing) < len(wanted):
            say(f"{len(wanted) - len(missing)} of {len(wanted)} models are already trained.")
        for number, model in self._on_cluster(missing, self.ray) if self.ray else enumerate(self._here(missing)):
            model.save(self._folder(*missing[number]))
        for name, planned in plans.items():
            yield name, [load(self._folder(name, one), device=self.device) for one in planned]

    def _here(self, jobs: list[tuple[str, Plan]]) -> Iterator[AnyModel]:
        for name, planned in jobs:
            say(f"{name}, seed {planned.card.seed}")
            yield carry_out(planned, self.device)

    def _on_cluster(self, jobs: list[tuple[str, Plan]], address: str) -> Iterator[tuple[int, AnyModel]]:
        if jobs:  # each film is watched once, not by every training that needs it
            streams = {stream for _, planned in jobs for stream in planned.card.streams}
            recordings(jobs[0][1].lesson.sources, streams, hardware=Hardware("cpu", address))
        # The number of threads decides the order of sums, and so the last digits.
        models = spread(address, partial(carry_out, device="cpu"), (one for _, one in jobs), torch.get_num_threads())
        return tracked("Training on the cluster", models, len(jobs))

    def _folder(self, name: str, planned: Plan) -> Path:
        stem = f"{re.sub(r'[^A-Za-z0-9]+', '-', name)[:80]}-seed{planned.card.seed}-{key_of(planned).stem[:8]}"
        return self.folder / "models" / stem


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


def _check_apart(train: Labels, test: Labels, group: str | None, problems: Problems) -> None:
    shared = {"recording": set(train.videos) & set(test.videos)}
    if group:
        first, second = (set((groups_of(labels, group, problems) or {}).values()) for labels in (train, test))
        shared[group] = first & second
    for kind, names in shared.items():
        if names:
            problems.append(f"{train.source} and {test.source} share the {kind} {min(names)!r}; keep it to one of them")
    if train.is_clips != test.is_clips:
        problems.append(f"only one of {train.source} and {test.source} has times; give two of a kind")
