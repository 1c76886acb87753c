"""The default method's batches: pieces of the labelled footage, stretched in time, varied and joined."""

from collections.abc import Iterator

import numpy as np

from halfseen.core.segments import merged, overlap
from halfseen.nn import augment
from halfseen.nn.batch import Actions
from halfseen.nn.inputs import InputSpec
from halfseen.nn.steps import Example, Sample, Steps

BATCH_STEPS, SHORTEST_WINDOW, WINDOW_IN_ACTIONS = 1024, 128, 2.5
LOG_STRETCH = 0.25
# The chance of each thing, for a window or for a piece.
SPLICED = 0.7
ACCOMPANIED = 0.3


class Splicer:
    """Unless `varied`, pieces are only occluded and damaged, as real footage might be."""

    def __init__(self, examples: list[Example], spec: InputSpec, rng: np.random.Generator, varied: bool = True) -> None:
        self.examples, self.spec, self.rng, self.varied = examples, spec, rng, varied
        self.window = max(SHORTEST_WINDOW, 32 * round(WINDOW_IN_ACTIONS * spec.longest_steps / 32))
        self.batch_steps = max(1, BATCH_STEPS // self.window) * self.window
        self._busy = [merged(example.actions.spans) for example in examples]
        self._shares = np.array([len(example) for example in examples]) / sum(map(len, examples))
        by_class: dict[int, list[tuple[int, np.ndarray]]] = {}
        for index, example in enumerate(examples):
            for label, span in zip(example.actions.classes, example.actions.spans, strict=True):
                by_class.setdefault(label, []).append((index, span))
        self._by_class = list(by_class.values())

    def __iter__(self) -> Iterator[list[Sample]]:
        while True:
            yield [self._sample() for _ in range(self.batch_steps // self.window)]

    def _sample(self) -> Sample:
        pieces, spans, classes, filled = [], [], [], 0
        spliced = self.varied and self.rng.random() < SPLICED
        while (room := self.window - filled) > self.window / 8:
            piece, actions = self._piece(
                min(room, round(self.window * self.rng.uniform(0.15, 0.5))) if spliced else room
            )
            pieces.append(piece)
            spans.append(actions.spans + filled)
            classes.append(actions.classes)
            filled += len(piece)
        return pieces, Actions(np.concatenate(spans), np.concatenate(classes))

    def _piece(self, steps: int) -> tuple[Steps, Actions]:
        rng = self.rng
        if rng.random() < 0.5:  # around an action, so that rare and brief ones are seen often enough
            actions = self._by_class[rng.integers(len(self._by_class))]
            index, span = actions[rng.integers(len(actions))]
            centre = span.mean()
        else:
            index = rng.choice(len(self.examples), p=self._shares)
            centre = rng.uniform(0, len(self.examples[index]))
        example, speed = self.examples[index], np.exp(self.varied * rng.uniform(-LOG_STRETCH, LOG_STRETCH))
        length = min(steps * speed, len(example))
        start = min(max(centre - length * rng.uniform(0.2, 0.8), 0), len(example) - length) - 0.5
        start, end = _uncut(self._busy[index], start, start + length)
        count = min(max(round((end - start) / speed), 1), steps)
        speed = (end - start) / count
        rows = np.rint(start + (np.arange(count) + 0.5) * speed).astype(int).clip(0, len(example) - 1)
        kept = overlap(example.actions.spans, np.array([start, end])) > 0
        spans = (example.actions.spans[kept].clip(start, end) - start) / speed - 0.5
        piece = self._varied(index, rows) if self.varied else example.take(rng)[rows]
        return augment.damaged(piece, self.spec, rng), Actions(spans, example.actions.classes[kept])

    def _varied(self, index: int, rows: np.ndarray) -> Steps:
        rng = self.rng
        example = self.examples[index]
        piece = example.take(rng)[rows]
        for name, stream in self.spec.of_kind("grid").items():
            other = self.examples[rng.integers(len(self.examples))]
            other_rows = (rng.integers(len(other)) + np.arange(len(rows))) % len(other)
            piece = augment.reframed(piece, name, stream.shape, other.take(rng)[other_rows], rng)
        for name in self.spec.of_kind("pose"):
            idle = np.array([rng.integers(len(example))])
            if rng.random() < ACCOMPANIED and not overlap(self._busy[index], np.r_[idle - 1, idle + 1]).any():
                piece = augment.with_bystander(piece, name, example.takes[0][idle], rng)
            piece = augment.reshaped(piece, name, rng)
        return piece


def _uncut(busy: np.ndarray, start: float, end: float) -> tuple[float, float]:
    """Draw both ends in until they cut no action, unless that would leave too little."""
    first = next(iter(busy[(busy[:, 0] < start) & (start < busy[:, 1]), 1]), start)
    last = next(iter(busy[(busy[:, 0] < end) & (end < busy[:, 1]), 0]), end)
    return (first, last) if last - first > (end - start) / 4 else (start, end)
