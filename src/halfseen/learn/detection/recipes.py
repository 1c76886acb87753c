"""How a detector is taught: the papers' way, and the default method's."""

import math
from collections.abc import Callable, Iterable
from itertools import islice

import torch

from halfseen.learn.detection.crops import BATCH_SIZE, Sample, cropped_batches
from halfseen.learn.detection.splices import Splicer
from halfseen.learn.detection.steps import Example, batch_of
from halfseen.methods.detectors import DetectorSettings, Schedule
from halfseen.methods.halfseen import Halfseen
from halfseen.nn.detector import Detector
from halfseen.nn.loop import Course, Recipe, Trainer
from halfseen.progress import progress

FEWEST_PUBLISHED_UPDATES = 400  # the papers count epochs of hundreds of recordings
CHECK_EVERY_EPOCHS = 5
EPOCHS, FEWEST_UPDATES, MOST_UPDATES = 60, 800, 4000
HELD_OUT_UNTIL = 0.7
GATE_BATCHES = 8
PADDING_MULTIPLE = 32  # every new length costs the processor's kernels a set-up

Check = Callable[[Detector], None]  # tries a network on the held-out stretches


def train_as_published(
    network: Detector,
    settings: DetectorSettings,
    schedule: Schedule,
    examples: list[Example],
    check: Check,
    course: Course,
) -> Trainer:
    per_epoch = math.ceil(len(examples) / BATCH_SIZE)
    epochs = course.epochs or max(schedule.epochs, math.ceil(FEWEST_PUBLISHED_UPDATES / per_epoch))
    updates, warm_up_share = epochs * per_epoch, schedule.warm_up_epochs / schedule.epochs
    recipe = Recipe(updates, settings.learning_rate, settings.weight_decay, warm_up_share, bf16=network.bf16)
    trainer, loss = Trainer(network, recipe, course), _losses(network, cropped_batches(examples, course.rng))
    stride = per_epoch * CHECK_EVERY_EPOCHS * math.ceil(epochs / 60)
    with progress(f"Training for {epochs} epochs", updates) as advance:
        for until in [*range(stride, updates, stride), updates]:
            if trainer.run(loss, until, advance):
                check(trainer.average)
    return trainer


def train_on_splices(
    network: Halfseen,
    settings: DetectorSettings,
    kept: list[Example],
    held: list[Example],
    everything: list[Example],
    check: Check,
    course: Course,
) -> Trainer:
    """Labels are too few to waste: once the held-out stretches have set gate and threshold, they are learned too."""
    splicer, rng = Splicer(everything, network.shape, course.rng), course.rng
    per_epoch = math.ceil(sum(map(len, everything)) / splicer.batch_steps)
    updates = course.epochs * per_epoch if course.epochs else min(max(EPOCHS * per_epoch, FEWEST_UPDATES), MOST_UPDATES)
    trainer = Trainer(network, Recipe(updates, settings.learning_rate, settings.weight_decay), course)
    with progress("Training", updates) as advance:
        if trainer.run(_losses(network, Splicer(kept, network.shape, rng)), round(HELD_OUT_UNTIL * updates), advance):
            if held and len(network.experts) > 1:
                _fit_gate(trainer, Splicer(held, network.shape, rng, varied=False))
            check(trainer.average)
        trainer.run(_losses(network, splicer), updates, advance)
    return trainer


def _losses(network: Detector, batches: Iterable[list[Sample]]) -> Callable[[], torch.Tensor]:
    upcoming = iter(batches)

    def loss() -> torch.Tensor:
        pieces, actions = zip(*next(upcoming), strict=True)
        return network.loss(batch_of(pieces, network.device, PADDING_MULTIPLE), list(actions))

    return loss


def _fit_gate(trainer: Trainer[Halfseen], held: Splicer) -> None:
    samples = [sample for batch in islice(held, GATE_BATCHES) for sample in batch]
    with torch.no_grad():
        opinions = trainer.average.opinions(batch_of([pieces for pieces, _ in samples], trainer.average.device))
    trainer.average.gate.fit(opinions, [actions for _, actions in samples])
    trainer.network.gate.load_state_dict(trainer.average.gate.state_dict())
