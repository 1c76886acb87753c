"""The default for clips: an expert for each stream, whose logits are added."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.recording import POSE
from halfseen.methods.halfseen.encoders import PoseEncoder, filled
from halfseen.methods.halfseen.unet import UNet
from halfseen.methods.halfseen.weighing import fitted_weights, train_and_weigh
from halfseen.nn.augment import hidden_joints, mixed
from halfseen.nn.body import BodyFrame
from halfseen.nn.classifier import Classifier, Clip, Expert, Labelled
from halfseen.nn.inputs import InputSpec
from halfseen.nn.layers import masked
from halfseen.nn.linear import LinearExpert, linear_expert
from halfseen.nn.loop import Recipe, TrainContext, Trainer
from halfseen.nn.skeletons import PoseBatch

FRAMES = 16
WIDTH = 192
LEVELS = 3
BATCH_SIZE = 64
EPOCHS = 320
FEWEST_UPDATES = 1000
MOST_UPDATES = 30_000
VALIDATED_AT = 0.6  # of the updates
YAW_RADIANS = 1.0
PITCH_RADIANS = 0.4
SHEAR = 0.15
JITTER = 0.06
TIME_WARP = 0.6
DROPOUT = 0.3
MOST_BLENDED = 0.4
SMOOTHING = 0.1
HIDDEN_CHANCE = 0.5
HIDDEN_SHARES = (0.1, 0.65)
HIDDEN_KINDS = ("limbs", "random-joints", "limbs", "dropout")
MASKS = 2000
USUAL_WEIGHTS = {"embedding": 1.0, "grid": 0.3, "signal": 1.0, "pose": 0.6, "descriptor": 1.0}  # by kind
KINDS = tuple(USUAL_WEIGHTS)
PULL = 10.0  # on the log of an expert's weight, in clips: a few held-out ones should not move it far


class PoseExpert(Expert):
    stream = POSE

    def __init__(self, spec: InputSpec) -> None:
        super().__init__(spec)
        assert spec.skeleton
        self.frame = BodyFrame(spec.skeleton)
        self.encoder = PoseEncoder(spec.streams[POSE], spec.people, WIDTH, DROPOUT, pairs=True)
        self.unet = UNet(WIDTH, LEVELS)
        self.head = nn.Linear(2 * WIDTH, spec.classes)

    def observe(self, clips: Sequence[Clip], rng: np.random.Generator) -> None:
        skeletons = self._varied(clips[:: len(clips) // 1000 + 1], rng)
        self.frame.observe(*skeletons)
        self.encoder.observe(*skeletons, self.frame)

    def logits(self, clips: Sequence[Clip]) -> Tensor:
        return self._named(self._encoded(PoseBatch.of(clips, FRAMES, self.spec.people, self.device, None).centred()))

    def losses(self, labelled: Labelled, context: TrainContext) -> Callable[[], Tensor]:
        """Half of the clips have joints hidden, and each is blended with a little of its neighbour (mixup)."""
        batches = labelled.batches(BATCH_SIZE, context)
        masks = self._masks
        rng = context.rng

        def loss() -> Tensor:
            batch = next(batches)
            hidden = masks[rng.integers(len(masks), size=BATCH_SIZE)] & (rng.random((BATCH_SIZE, 1, 1)) < HIDDEN_CHANCE)
            x = self._encoded(self._varied(batch.clips, rng).without(hidden).centred())
            targets = F.one_hot(self.tensor(batch.classes), self.spec.classes).float()
            shares = MOST_BLENDED * torch.rand(BATCH_SIZE, 1).to(self.device)
            logits = self._named(mixed(x, shares[..., None]))
            return F.cross_entropy(logits, mixed(targets, shares), label_smoothing=SMOOTHING)

        return loss

    @cached_property
    def _masks(self) -> np.ndarray:
        skeleton = self.spec.skeleton
        rng = np.random.default_rng(0)
        kinds = HIDDEN_KINDS * (MASKS // len(HIDDEN_KINDS))
        assert skeleton
        return np.array([hidden_joints(skeleton, kind, rng.uniform(*HIDDEN_SHARES), FRAMES, rng) for kind in kinds])

    def _varied(self, clips: Sequence[Clip], rng: np.random.Generator) -> PoseBatch:
        skeletons = PoseBatch.of(clips, FRAMES, self.spec.people, self.device, rng, TIME_WARP).centred()
        keypoints, confidence = skeletons.turned(YAW_RADIANS, PITCH_RADIANS, SHEAR)
        jitter = JITTER * keypoints.std((1, 2, 3, 4), keepdim=True) * torch.randn_like(keypoints[:, :1])
        return PoseBatch(keypoints + jitter, confidence)

    def _encoded(self, skeletons: PoseBatch) -> Tensor:
        x, seen = self.encoder(*filled(*skeletons), self.frame)
        return masked(x, seen)

    def _named(self, x: Tensor) -> Tensor:
        x = self.unet(x, x.new_ones(x.shape[:2], dtype=torch.bool))
        return self.head(torch.cat([x.mean(1), x.amax(1)], -1))


class Weighing(nn.Module):
    """Each expert's weight, fitted on held-out clips so that the scores are calibrated, and the top-1 there."""

    weights: Tensor
    top1: Tensor

    def __init__(self, usual: list[float]) -> None:
        super().__init__()
        self.usual = usual
        self.register_buffer("weights", torch.tensor(usual))
        self.register_buffer("top1", torch.zeros(()))

    def fit(self, experts: Sequence[Any], validation: Labelled) -> None:
        if not validation:
            return
        opinions = torch.stack([expert.log_probabilities(validation.clips) for expert in experts], -1).cpu()
        classes = torch.tensor(validation.classes)

        def weights_of(logs: Tensor) -> Tensor:
            """The first of the `logs` is common to all."""
            return torch.tensor(self.usual) * (logs[0] + logs[1:]).exp()

        def loss(logs: Tensor) -> Tensor:
            return F.cross_entropy(opinions @ weights_of(logs), classes, reduction="sum")

        pull = PULL * torch.tensor([0.25, *[1.0] * len(experts)])
        weights = weights_of(fitted_weights(torch.zeros(len(pull)), loss, pull, steps=100))
        self.weights.copy_(weights)
        self.top1.copy_(((opinions @ weights).argmax(1) == classes).float().mean())


class HalfseenClips(Classifier):
    def __init__(self, spec: InputSpec) -> None:
        super().__init__(spec)
        self.experts = nn.ModuleDict()
        by_expert: dict[str, list[str]] = {}
        for name, stream in spec.streams.items():  # the descriptors of one thing are parts of one whole
            by_expert.setdefault(stream.modality if stream.kind == "descriptor" else name, []).append(name)
        for expert, names in by_expert.items():
            self.experts[expert] = PoseExpert(spec) if expert == POSE else linear_expert(spec, names)
        self.weighing = Weighing([USUAL_WEIGHTS[spec.streams[names[0]].kind] for names in by_expert.values()])

    def fit(self, train: Labelled, validation: Labelled, context: TrainContext) -> None:
        linear = [expert for expert in self.experts.values() if isinstance(expert, LinearExpert)]
        for expert in linear if validation else ():
            expert.fit(train, validation, context)
        context.checkpoint.keep(self.weighing)
        if POSE in self.experts and train.having(POSE):
            self._fit_pose(train, validation, context)
        else:
            self.weighing.fit([*self.eval().experts.values()], validation)
        for expert in linear:
            expert.fit(train + validation, validation, context)

    def _fit_pose(self, train: Labelled, validation: Labelled, context: TrainContext) -> None:
        pose = self.experts[POSE]
        assert isinstance(pose, PoseExpert)
        everything = train + validation
        per_epoch = math.ceil(len(everything) / BATCH_SIZE)
        updates = (context.epochs or 0) * per_epoch or min(max(EPOCHS * per_epoch, FEWEST_UPDATES), MOST_UPDATES)
        pose.observe(train.having(POSE).clips, context.rng)
        trainer = Trainer(pose, Recipe(updates, 3e-3, 0.2, bf16=True), context)

        def weigh() -> None:
            experts = dict(self.experts.items()) | {POSE: trainer.average}
            self.weighing.fit([*experts.values()], validation)

        train_loss = pose.losses(train.having(POSE), context)
        train_and_weigh(trainer, train_loss, VALIDATED_AT, weigh, pose.losses(everything.having(POSE), context))
        trainer.finish()

    def held_out_top1(self, validation: Labelled) -> float | None:
        return float(self.weighing.top1) if validation else None

    def forward(self, clips: Sequence[Clip]) -> Tensor:
        return torch.stack([expert(clips) for expert in self.experts.values()], -1) @ self.weighing.weights
