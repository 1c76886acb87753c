"""Training the models that a study needs, here or on a cluster."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from halfseen.cluster import spread
from halfseen.core.errors import InputError, Problems
from halfseen.extraction.inputs import Inputs
from halfseen.extraction.recordings import Needs, recordings
from halfseen.formats.labels import Labels, TableSource
from halfseen.formats.model_card import CARD
from halfseen.hardware import Hardware
from halfseen.inference.loading import load
from halfseen.inference.model import AnyModel
from halfseen.progress import say, tracked
from halfseen.studies.evaluate import check_truth, checked
from halfseen.training.request import Request, groups_of
from halfseen.training.train import Plan, carry_out, key_of, plan, training_set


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
    labelled: str | None = None

    def models(
        self, requests: Mapping[str, Request], others: Sequence[Inputs] = ()
    ) -> Iterator[tuple[str, list[AnyModel]]]:
        """A model for each seed of each request. All are checked before the first is trained."""
        if self.seeds < 1:
            raise InputError(f"the number of seeds is {self.seeds}; give 1 or more")
        problems = Problems()
        plans = {}
        given = training_set(self.train, self.inputs, problems)
        for name, request in requests.items():
            with problems.gather():
                plans[name] = [
                    plan(given, replace(request, seed=seed), Problems(problems)) for seed in range(self.seeds)
                ]
        truth = self.inputs.labels(self.test, problems)
        for inputs in (self.inputs, *others):
            check_truth(truth, inputs.sources(problems, truth), problems)
        _check_apart(given.labels, truth, next(iter(requests.values())).group, problems)
        problems.raise_any()
        if (test := checked(truth, self.inputs.sources(problems, truth), self.labelled)).partial:
            say(f"{truth.source}: {test.summary()}")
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
        if jobs:  # each video is watched once, not by every training that needs it
            specs = {name: spec for _, planned in jobs for name, spec in planned.card.inputs.items()}
            recordings(
                jobs[0][1].given.sources,
                Needs(specs, people=not jobs[0][1].given.labels.is_clips),
                Hardware("cpu", address),
            )
        # The number of threads decides the order of sums, and so the last digits.
        models = spread(address, partial(carry_out, device="cpu"), (one for _, one in jobs), torch.get_num_threads())
        return tracked("Training on the cluster", models, len(jobs))

    def _folder(self, name: str, planned: Plan) -> Path:
        stem = f"{re.sub(r'[^A-Za-z0-9]+', '-', name)[:80]}-seed{planned.card.seed}-{key_of(planned).stem[:8]}"
        return self.folder / "models" / stem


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
