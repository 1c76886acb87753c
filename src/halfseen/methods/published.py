"""The recipe of the papers' detectors: one crop of each recording an epoch, two a batch, and the best epoch is kept."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from halfseen.core.segments import lengths, overlap
from halfseen.core.streams import StreamSpec
from halfseen.methods.settings import DetectorSettings
from halfseen.nn.batch import Actions
from halfseen.nn.detector import Dataset, Detector, Fitted
from halfseen.nn.loop import Recipe, TrainContext, Trainer
from halfseen.nn.steps import Example, Sample
from halfseen.progress import progress

BATCH_SIZE = 2
LONGEST_STEPS = 2304
TRIES = 200  # to crop around an action
FEWEST_UPDATES = 400  # the papers count epochs of hundreds of recordings
VALIDATE_EVERY_EPOCHS = 5


@dataclass(frozen=True)
class Schedule:
    epochs: int
    warm_up_epochs: int

    def fit(self, network: Detector, settings: DetectorSettings, data: Dataset, context: TrainContext) -> Fitted:
        per_epoch = math.ceil(len(data.train) / BATCH_SIZE)
        epochs = context.epochs or max(self.epochs, math.ceil(FEWEST_UPDATES / per_epoch))
        updates = epochs * per_epoch
        warm_up_share = self.warm_up_epochs / self.epochs
        recipe = Recipe(updates, settings.learning_rate, settings.weight_decay, warm_up_share, bf16=network.bf16)
        trainer = Trainer(network, recipe, context)
        loss = network.losses(cropped_batches(data.train, context))
        stride = per_epoch * VALIDATE_EVERY_EPOCHS * math.ceil(epochs / 60)
        with progress(f"Training for {epochs} epochs", updates) as advance:
            for until in [*range(stride, updates, stride), updates]:
                if trainer.run(loss, until, advance):
                    data.validate(trainer.average)
        return Fitted(data.validate.best or trainer.average, trainer.done)


def features_rate_hz(specs: Mapping[str, StreamSpec]) -> float | None:
    """The papers work at the rate of their RGB features."""
    return next((spec.rate_hz for spec in specs.values() if spec.modality == "rgb"), None)


def cropped_batches(examples: list[Example], context: TrainContext) -> Iterator[list[Sample]]:
    order = context.shuffled(len(examples))
    return iter(lambda: [_crop(examples[index], context.rng) for index in order.of_this_epoch(BATCH_SIZE)], None)


def _crop(example: Example, rng: np.random.Generator) -> Sample:
    spans = example.actions.spans
    total = len(example)
    length = LONGEST_STEPS if total > LONGEST_STEPS else rng.integers(max(2, round(0.9 * total)), max(total, 2) + 1)
    for _ in range(TRIES):
        start = rng.integers(max(total - length, 0) + 1)
        kept = overlap(spans, np.array([start, start + length])) >= lengths(spans) / 2
        if kept.any() or not len(spans):
            break
    actions = Actions((spans[kept] - start).clip(0, length), example.actions.classes[kept])
    return [example.take(rng)[start : start + length]], actions
