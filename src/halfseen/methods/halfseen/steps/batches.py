"""Batches of steps: stretches of the labelled footage, at another pace and often in another order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from halfseen.methods.halfseen.steps import ends, means
from halfseen.methods.halfseen.steps.order import first_steps
from halfseen.nn import augment
from halfseen.nn.batch import Actions, Signal
from halfseen.nn.inputs import InputSpec
from halfseen.nn.steps import Example, Sample, Steps

BATCH_STEPS = 1024
SHORTEST_WINDOW = 64
WINDOW_IN_ACTIONS = 8
SHORTEST_PAUSE_STEPS = 2
LOG_STRETCH = 0.3
SLOWED = 0.05  # the chance that an action takes far longer
MOST_SLOWED = 4.0
# The chance that, after an action, the footage goes on with the same one, the next but one, or any other.
REPEATED = 0.05
SKIPPED = 0.08
JUMPED = 0.03
RESHAPING = 0.3  # of its usual strength: at a workstation, where things happen tells much
ENDS_HIDDEN = 0.3  # so that a camera, which has none, is served too
DAMAGED = 0.5  # of the usual chance


class Sequencer:
    """A network that only ever saw the usual order would report it whatever happened."""

    def __init__(self, examples: list[Example], spec: InputSpec, rng: np.random.Generator, varied: bool = True) -> None:
        assert spec.usual_steps
        self.examples = examples
        self.spec = spec
        self.usual_steps = spec.usual_steps
        self.rng = rng
        self.varied = varied
        self.window = max(SHORTEST_WINDOW, 32 * round(WINDOW_IN_ACTIONS * spec.usual_steps / 32))
        self.windows = max(2, round(BATCH_STEPS / self.window))
        self._reach = means.REACH * spec.usual_steps
        self._runs = [_runs(example) for example in examples]
        self._shares = np.array([len(example) for example in examples]) / sum(map(len, examples))

    def __iter__(self) -> Iterator[list[Sample]]:
        while True:
            yield [self._sample() for _ in range(self.windows)]

    def _sample(self) -> Sample:
        rng = self.rng
        index = rng.choice(len(self.examples), p=self._shares)
        example = self.examples[index]
        rows, actions = self._walk(self._runs[index], len(example))
        if self.varied:
            rows = np.r_[rows, self._context(rng.choice(rows), len(example))]
        piece = example.take(rng)[rows]
        if self.varied:
            piece = self._varied(piece)
        if rng.random() < DAMAGED:
            piece = augment.damaged(piece, self.spec, rng)
        before = torch.from_numpy(rows)
        nearness = ends.nearness(before, len(example) - 1 - before, self.usual_steps).numpy()
        known = Signal(nearness * (rng.random() > ENDS_HIDDEN), np.ones(len(rows), bool))
        return [replace(piece, streams={**piece.streams, ends.STREAM: known})], actions

    def _walk(self, runs: Actions, steps: int) -> tuple[np.ndarray, Actions]:
        """The rows of one window, and its actions. Past its end, the footage goes on from its start."""
        rng = self.rng
        pace = rng.uniform(-LOG_STRETCH, LOG_STRETCH)
        at = rng.uniform(0, steps - 1)
        run = int(np.searchsorted(runs.spans[:, 1], at))
        rows: list[np.ndarray] = []
        spans = []
        classes = []
        filled = 0
        while filled < self.window:
            start, end = runs.spans[run] - 0.5
            speed = np.exp(self.varied * (pace + rng.uniform(-LOG_STRETCH, LOG_STRETCH) / 2))
            if self.varied and rng.random() < SLOWED:
                speed /= rng.uniform(1, MOST_SLOWED)
            count = max(round((end - start) / speed), 1)
            times = start + (np.arange(count) + 0.5) * (end - start) / count
            times = times if rows else times[min(np.searchsorted(times, at), count - 1) :]
            rows.append(np.rint(times[: self.window - filled]).astype(int).clip(0, steps - 1))
            spans.append((filled, filled + len(rows[-1])))
            classes.append(runs.classes[run])
            filled += len(rows[-1])
            run = (run + self._advance(len(runs.classes))) % len(runs.classes)
        named = np.array(classes) >= 0
        return np.concatenate(rows), Actions(np.array(spans)[named], np.array(classes)[named])

    def _advance(self, runs: int) -> int:
        turn = self.rng.random() if self.varied else 1
        if turn < REPEATED:
            return 0
        if turn < REPEATED + SKIPPED:
            return 2
        return int(self.rng.integers(runs)) if turn < REPEATED + SKIPPED + JUMPED else 1

    def _context(self, row: int, steps: int) -> np.ndarray:
        """Rows from all around that `row`, as `means.Level` takes them."""
        edges = np.linspace(max(row - self._reach, 0), min(row + self._reach, steps), means.CONTEXT_STEPS + 1)
        return self.rng.uniform(edges[:-1], edges[1:]).astype(int)

    def _varied(self, piece: Steps) -> Steps:
        rng = self.rng
        for name, stream in self.spec.of_kind("grid").items():
            piece = augment.reframed(piece, name, stream.shape, piece[::-1], rng)
        for name in self.spec.of_kind("pose"):
            piece = augment.reshaped(piece, name, rng, RESHAPING)
        return piece


def _runs(example: Example) -> Actions:
    """The actions end to end in whole steps, with the class -1 for each pause. A brief hole is a sloppy boundary."""
    order = np.argsort(example.actions.spans[:, 0], kind="stable")
    spans = first_steps(example.actions.spans[order]).clip(0, len(example))
    edges = [0]
    classes = []
    for (start, end), label in zip(spans, example.actions.classes[order], strict=True):
        if start - edges[-1] >= SHORTEST_PAUSE_STEPS:
            edges.append(start)
            classes.append(-1)
        if end > edges[-1]:
            edges.append(end)
            classes.append(label)
    if len(example) - edges[-1] >= SHORTEST_PAUSE_STEPS or not classes:
        edges.append(len(example))
        classes.append(-1)
    edges[-1] = len(example)
    return Actions(np.c_[edges[:-1], edges[1:]], np.array(classes))
