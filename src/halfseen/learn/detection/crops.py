"""The papers' batches: one crop of each recording an epoch, two crops a batch."""

from collections.abc import Iterator

import numpy as np

from halfseen.core.segments import lengths, overlap
from halfseen.learn.detection.steps import Example, Steps
from halfseen.nn.batch import Actions

Sample = tuple[list[Steps], Actions]

BATCH_SIZE, LONGEST_STEPS, TRIES = 2, 2304, 200


def cropped_batches(examples: list[Example], rng: np.random.Generator) -> Iterator[list[Sample]]:
    while True:
        order = rng.permutation(len(examples))
        for first in range(0, len(order), BATCH_SIZE):
            yield [_crop(examples[index], rng) for index in order[first : first + BATCH_SIZE]]


def _crop(example: Example, rng: np.random.Generator) -> Sample:
    spans, total = example.actions.spans, len(example)
    length = LONGEST_STEPS if total > LONGEST_STEPS else rng.integers(max(2, round(0.9 * total)), max(total, 2) + 1)
    for _ in range(TRIES):
        start = rng.integers(max(total - length, 0) + 1)
        kept = overlap(spans, np.array([start, start + length])) >= lengths(spans) / 2
        if kept.any() or not len(spans):
            break
    actions = Actions((spans[kept] - start).clip(0, length), example.actions.classes[kept])
    return [example.takes[0][start : start + length]], actions
