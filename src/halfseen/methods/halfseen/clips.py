"""The default for clips: an expert for each of looks, motion, pose and depth, whose logits are added."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.methods.halfseen.encoders import PoseEncoder, filled
from halfseen.methods.halfseen.unet import UNet
from halfseen.nn.body import BodyFrame
from halfseen.nn.classifier import Classifier, Clip, Expert, Labelled
from halfseen.nn.detector import Shape
from halfseen.nn.layers import masked
from halfseen.nn.linear import LinearExpert, looks_expert, motion_expert
from halfseen.nn.loop import Course, Recipe, Trainer
from halfseen.nn.skeletons import Skeletons, hidden_joints
from halfseen.perceive import depth_maps
from halfseen.progress import progress

FRAMES, WIDTH, LEVELS = 16, 192, 3
BATCH_SIZE, EPOCHS, FEWEST_UPDATES, MOST_UPDATES = 64, 320, 1000, 30_000
HELD_OUT_UNTIL = 0.6
YAW_RADIANS, PITCH_RADIANS, SHEAR, JITTER, TIME_WARP = 1.0, 0.4, 0.15, 0.06, 0.6
DROPOUT, MOST_BLENDED, SMOOTHING = 0.3, 0.4, 0.1
HIDDEN_CHANCE, HIDDEN_SHARES, HIDDEN_KINDS, MASKS = (
    0.5,
    (0.1, 0.65),
    ("limbs", "random-joints", "limbs", "dropout"),
    2000,
)
USUAL_WEIGHTS = {"looks": 1.0, "motion": 0.3, "pose": 0.6, "depth": 1.0}
PULL = 10.0  # on the log of an expert's weight, in clips: a few held-out ones should not move it far


class PoseExpert(Expert):
    stream = "pose"

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        assert shape.skeleton
        self.frame, self.encoder = BodyFrame(shape.skeleton), PoseEncoder(shape, WIDTH, DROPOUT, pairs=True)
        self.unet, self.head = UNet(WIDTH, LEVELS), nn.Linear(2 * WIDTH, shape.classes)

    def observe(self, clips: Sequence[Clip], rng: np.random.Generator) -> None:
        skeletons = self._varied(clips[:: len(clips) // 1000 + 1], rng)
        self.frame.observe(*skeletons)
        self.encoder.observe(*skeletons, self.frame)

    def logits(self, clips: Sequence[Clip]) -> Tensor:
        return self._named(self._encoded(Skeletons.of(clips, FRAMES, self.shape.people, self.device, None).centred()))

    def losses(self, labelled: Labelled, rng: np.random.Generator) -> Callable[[], Tensor]:
        """Half of the clips have joints hidden, and each is blended with a little of its neighbour (mixup)."""
        batches, masks = labelled.batches(BATCH_SIZE, rng), self._masks

        def loss() -> Tensor:
            batch = next(batches)
            hidden = masks[rng.integers(len(masks), size=BATCH_SIZE)] & (rng.random((BATCH_SIZE, 1, 1)) < HIDDEN_CHANCE)
            x = self._encoded(self._varied(batch.clips, rng).without(hidden).centred())
            y, shares = F.one_hot(self.tensor(batch.classes), self.shape.classes).float(), torch.rand(BATCH_SIZE, 1)
            shares = MOST_BLENDED * shares.to(self.device)
            logits = self._named(x + shares[..., None] * (x.roll(1, 0) - x))
            return F.cross_entropy(logits, y.lerp(y.roll(1, 0), shares), label_smoothing=SMOOTHING)

        return loss

    @cached_property
    def _masks(self) -> np.ndarray:
        skeleton, rng, kinds = (
            self.shape.skeleton,
            np.random.default_rng(0),
            HIDDEN_KINDS * (MASKS // len(HIDDEN_KINDS)),
        )
        assert skeleton
        return np.array([hidden_joints(skeleton, kind, rng.uniform(*HIDDEN_SHARES), FRAMES, rng) for kind in kinds])

    def _varied(self, clips: Sequence[Clip], rng: np.random.Generator) -> Skeletons:
        skeletons = Skeletons.of(clips, FRAMES, self.shape.people, self.device, rng, TIME_WARP).centred()
        keypoints, confidence = skeletons.turned(YAW_RADIANS, PITCH_RADIANS, SHEAR)
        jitter = JITTER * keypoints.std((1, 2, 3, 4), keepdim=True) * torch.randn_like(keypoints[:, :1])
        return Skeletons(keypoints + jitter, confidence)

    def _encoded(self, skeletons: Skeletons) -> Tensor:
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

    def fit(self, experts: Sequence[Any], held: Labelled) -> None:
        if not held:
            return
        opinions = torch.stack([expert.log_chances(held.clips) for expert in experts], -1).cpu()
        classes, logs = torch.tensor(held.classes), torch.zeros(len(experts) + 1, requires_grad=True)
        optimiser = torch.optim.Adam([logs], 0.05)
        for _ in range(100):
            optimiser.zero_grad()
            weights = torch.tensor(self.usual) * (logs[0] + logs[1:]).exp()
            loss = F.cross_entropy(opinions @ weights, classes, reduction="sum")
            (loss + PULL * (logs[1:].square().sum() + logs[0].square() / 4)).backward()
            optimiser.step()
        self.weights.copy_(weights.detach())
        self.top1.copy_(((opinions @ weights).argmax(1) == classes).float().mean())


class HalfseenClips(Classifier):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.experts = nn.ModuleDict()
        if shape.rgb_channels:
            self.experts["looks"] = looks_expert(shape)
        if shape.motion_channels:
            self.experts["motion"] = motion_expert(shape)
        if shape.skeleton:
            self.experts["pose"] = PoseExpert(shape)
        if shape.depth:
            self.experts["depth"] = LinearExpert(shape, "depth", lambda clip: clip.descriptors, depth_maps.SIZES)
        self.weighing = Weighing([USUAL_WEIGHTS[name] for name in self.experts])

    def fit(self, kept: Labelled, held: Labelled, course: Course) -> None:
        """Once the held-out clips have set the experts' weights, they are learned too."""
        everything, experts = kept + held, dict(self.experts.items())
        pose = experts.get("pose") if kept.having("pose") else None
        linear = [expert for expert in experts.values() if isinstance(expert, LinearExpert)]
        for expert in linear if held else ():
            expert.fit(kept, held, course)
        course.checkpoint.keep(self.weighing)
        if isinstance(pose, PoseExpert):
            per_epoch = math.ceil(len(everything) / BATCH_SIZE)
            updates = (course.epochs or 0) * per_epoch or min(max(EPOCHS * per_epoch, FEWEST_UPDATES), MOST_UPDATES)
            pose.observe(kept.having("pose").clips, course.rng)
            trainer = Trainer(pose, Recipe(updates, 3e-3, 0.2, bf16=True), course)
            with progress("Training", updates) as advance:
                if trainer.run(pose.losses(kept.having("pose"), course.rng), round(HELD_OUT_UNTIL * updates), advance):
                    self.weighing.fit([*(experts | {"pose": trainer.average}).values()], held)
                trainer.run(pose.losses(everything.having("pose"), course.rng), updates, advance)
            trainer.finish()
        else:
            self.weighing.fit([*self.eval().experts.values()], held)
        for expert in linear:
            expert.fit(everything, held, course)

    def held_out_top1(self, held: Labelled) -> float | None:
        return float(self.weighing.top1) if held else None

    def forward(self, clips: Sequence[Clip]) -> Tensor:
        return torch.stack([expert(clips) for expert in self.experts.values()], -1) @ self.weighing.weights
