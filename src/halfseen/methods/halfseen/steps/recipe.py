"""How the default detector is trained on steps."""

import math

from pydantic import Field

from halfseen.methods.halfseen.recipe import VALIDATED_AT, fit_gate
from halfseen.methods.halfseen.steps import HalfseenSteps
from halfseen.methods.halfseen.steps.batches import Sequencer
from halfseen.methods.halfseen.weighing import train_and_weigh
from halfseen.methods.settings import DetectorSettings
from halfseen.nn.detector import Dataset, Fitted
from halfseen.nn.loop import Recipe, TrainContext, Trainer

EPOCHS = 35
FEWEST_UPDATES = 500
MOST_UPDATES = 1000
PULL_IN_ACTIONS = 4.0  # the fewer are held out, the less they move the gate


class StepSettings(DetectorSettings):
    learning_rate: float = Field(4e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)


def fit(network: HalfseenSteps, settings: StepSettings, data: Dataset, context: TrainContext) -> Fitted:
    everything = Sequencer(data.everything, network.spec, context.rng)
    per_epoch = math.ceil(sum(map(len, data.everything)) / (everything.window * everything.windows))
    usual = min(max(EPOCHS * per_epoch, FEWEST_UPDATES), MOST_UPDATES)
    updates = context.epochs * per_epoch if context.epochs else usual
    trainer = Trainer(network, Recipe(updates, settings.learning_rate, settings.weight_decay), context)

    def weigh() -> None:
        if not data.validation:
            return
        trainer.average.remember(data.train)
        if len(network.panels) > 1:
            held_out = sum(len(example.actions.classes) for example in data.validation)
            validation = Sequencer(data.validation, network.spec, context.rng, varied=False)
            fit_gate(trainer, validation, PULL_IN_ACTIONS / max(held_out, 1))
        data.validate(trainer.average)

    train = Sequencer(data.train, network.spec, context.rng)
    train_and_weigh(trainer, network.losses(train), VALIDATED_AT, weigh, network.losses(everything))
    trainer.average.remember(data.everything)
    return Fitted(trainer.average, trainer.done)
