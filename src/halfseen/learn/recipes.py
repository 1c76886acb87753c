"""How a network is taught: the papers' way, and the default method's."""

import math
from collections.abc import Callable
from itertools import islice

import numpy as np
import torch

from halfseen.learn.crops import BATCH_SIZE, cropped_batches
from halfseen.learn.loop import Trainer
from halfseen.learn.splices import Splicer
from halfseen.learn.steps import Example, batch_of
from halfseen.methods import Schedule, Settings
from halfseen.methods.halfseen import Halfseen
from halfseen.nn.detector import Detector
from halfseen.progress import progress

FEWEST_PUBLISHED_UPDATES = 400  # the papers count epochs of hundreds of recordings
CHECK_EVERY_EPOCHS = 5
EPOCHS, FEWEST_UPDATES, MOST_UPDATES = 60, 800, 4000
WARM_UP_SHARE, HELD_OUT_UNTIL = 0.05, 0.7
GATE_BATCHES = 8

Check = Callable[[Detector], None]  # tries a network on the held-out stretches


def train_as_published(
    network: Detector,
    settings: Settings,
    schedule: Schedule,
    epochs: int | None,
    examples: list[Example],
    check: Check,
    rng: np.random.Generator,
) -> Trainer:
    per_epoch = math.ceil(len(examples) / BATCH_SIZE)
    epochs = epochs or max(schedule.epochs, math.ceil(FEWEST_PUBLISHED_UPDATES / per_epoch))
    trainer = Trainer(network, settings, epochs * per_epoch, schedule.warm_up_epochs / schedule.epochs)
    batches = cropped_batches(examples, rng)
    stride = per_epoch * CHECK_EVERY_EPOCHS * math.ceil(epochs / 60)
    with progress(f"Training for {epochs} epochs", trainer.updates) as advance:
        for until in [*range(stride, trainer.updates, stride), trainer.updates]:
            trainer.run(batches, until, advance)
            check(trainer.average)
    return trainer


def train_on_splices(
    network: Halfseen,
    settings: Settings,
    epochs: int | None,
    kept: list[Example],
    held: list[Example],
    everything: list[Example],
    check: Check,
    rng: np.random.Generator,
) -> Trainer:
    """Labels are too few to waste: once the held-out stretches have set gate and threshold, they are learned too."""
    splicer = Splicer(everything, network.shape, rng)
    per_epoch = math.ceil(sum(map(len, everything)) / splicer.batch_steps)
    updates = epochs * per_epoch if epochs else min(max(EPOCHS * per_epoch, FEWEST_UPDATES), MOST_UPDATES)
    trainer = Trainer(network, settings, updates, WARM_UP_SHARE)
    with progress("Training", updates) as advance:
        trainer.run(Splicer(kept, network.shape, rng), round(HELD_OUT_UNTIL * updates), advance)
        if held and len(network.experts) > 1:
            _fit_gate(trainer, Splicer(held, network.shape, rng, varied=False))
        check(trainer.average)
        trainer.run(splicer, updates, advance)
    return trainer


def _fit_gate(trainer: Trainer[Halfseen], held: Splicer) -> None:
    samples = [sample for batch in islice(held, GATE_BATCHES) for sample in batch]
    with torch.no_grad():
        opinions = trainer.average.opinions(batch_of([pieces for pieces, _ in samples], trainer.average.device))
    trainer.average.gate.fit(opinions, [actions for _, actions in samples])
    trainer.network.gate.load_state_dict(trainer.average.gate.state_dict())
