"""How the default detector is trained."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import torch
from pydantic import Field

from halfseen.methods.halfseen import Halfseen
from halfseen.methods.halfseen.gate import PULL
from halfseen.methods.halfseen.splices import Splicer
from halfseen.methods.halfseen.weighing import train_and_weigh
from halfseen.methods.settings import DetectorSettings
from halfseen.nn.detector import Dataset, Fitted
from halfseen.nn.loop import Recipe, TrainContext, Trainer
from halfseen.nn.steps import Sample, batch_of

EPOCHS = 60
FEWEST_UPDATES = 800
MOST_UPDATES = 4000
VALIDATED_AT = 0.7  # of the updates
GATE_BATCHES = 8


class HalfseenSettings(DetectorSettings):
    learning_rate: float = Field(2e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    occluded_copies: int = Field(3, ge=0, le=20)


def fit(network: Halfseen, settings: HalfseenSettings, data: Dataset, context: TrainContext) -> Fitted:
    everything = Splicer(data.everything, network.spec, context.rng)
    per_epoch = math.ceil(sum(map(len, data.everything)) / everything.batch_steps)
    usual = min(max(EPOCHS * per_epoch, FEWEST_UPDATES), MOST_UPDATES)
    updates = context.epochs * per_epoch if context.epochs else usual
    trainer = Trainer(network, Recipe(updates, settings.learning_rate, settings.weight_decay), context)

    def weigh() -> None:
        if data.validation and len(network.experts) > 1:
            fit_gate(trainer, Splicer(data.validation, network.spec, context.rng, varied=False))
        data.validate(trainer.average)

    train = Splicer(data.train, network.spec, context.rng)
    train_and_weigh(trainer, network.losses(train), VALIDATED_AT, weigh, network.losses(everything))
    return Fitted(trainer.average, trainer.done)


def fit_gate(trainer: Trainer[Any], validation: Iterable[list[Sample]], pull: float = PULL) -> None:
    samples = [sample for batch in islice(validation, GATE_BATCHES) for sample in batch]
    with torch.no_grad():
        opinions = trainer.average.opinions(batch_of([pieces for pieces, _ in samples], trainer.average.device))
    trainer.average.gate.fit(opinions, [actions for _, actions in samples], pull)
    trainer.network.gate.load_state_dict(trainer.average.gate.state_dict())
