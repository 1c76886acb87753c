"""The default detector: an expert for looks, one for motion and one for pose, and a gate that weighs them.

Each expert learns alone, so that none leans on another, and each is there to fall back on.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from halfseen.methods.halfseen import voting
from halfseen.methods.halfseen.encoders import FeatureEncoder, PoseEncoder, filled
from halfseen.methods.halfseen.gate import Gate, Opinions
from halfseen.methods.halfseen.unet import UNet
from halfseen.nn.batch import Actions, Batch, Candidates, Output
from halfseen.nn.body import over_time
from halfseen.nn.detector import Detector, Shape
from halfseen.nn.layers import masked

WIDTH = 96
MOST_BLENDED = 0.5
LOOKS_DROPOUT, LOOKS_NOISE, MOTION_DROPOUT = 0.5, 1.0, 0.1
REDUNDANT_CHANNELS = 384  # fewer channels repeat each other less, and get less dropout and noise
BRIDGED_STEPS = 4  # an expert still has a say this far from the last step that it saw


class Halfseen(Detector):
    soft_nms_sigma = 0.5 / voting.ROOT
    needs_rgb = False

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        levels = max(4, math.ceil(math.log2(shape.longest_steps)) - 1)
        self.reach_steps = 8 * 2 ** (levels - 1)
        self.features = nn.ModuleList()
        if looks := shape.rgb_channels - shape.motion_channels:
            share = min(1, looks / REDUNDANT_CHANNELS)
            self.features.append(FeatureEncoder(0, looks, WIDTH, LOOKS_DROPOUT * share, LOOKS_NOISE * share**0.5))
        if shape.motion_channels:
            self.features.append(FeatureEncoder(looks, shape.motion_channels, WIDTH, MOTION_DROPOUT))
        self.pose = PoseEncoder(shape, WIDTH) if shape.skeleton else None
        count = len(self.features) + bool(self.pose)
        self.experts = nn.ModuleList(UNet(WIDTH, levels) for _ in range(count))
        self.class_heads = nn.ModuleList(voting.head(WIDTH, shape.classes) for _ in range(count))
        self.gate = Gate(count, last_is_pose=bool(self.pose))

    def observe(self, batch: Batch) -> None:
        super().observe(batch)
        if self.pose:
            self.pose.observe(*_poses(batch), self.body_frame)
            self.gate.usual_lead.copy_(batch.pose_lead[batch.mask].median())

    def opinions(self, batch: Batch) -> Opinions:
        encoded, seen = zip(*self._encoded(batch), strict=True)
        present = over_time(torch.stack(seen, -1).float(), (1,) * (2 * BRIDGED_STEPS + 1)) > 0
        confidence = batch.confidence.mean(-1).amax(-1) if self.pose else batch.mask.float()
        return Opinions(
            torch.stack(self._raw(encoded, batch.mask), -1), present, confidence, batch.pose_lead, batch.mask
        )

    def forward(self, batch: Batch) -> Output:
        return self.gate(self.opinions(batch))

    def loss(self, batch: Batch, actions: list[Actions]) -> Tensor:
        """Each window is blended with a little of its neighbour in the batch (mixup), and so are its classes."""
        shares = MOST_BLENDED * torch.rand(len(actions), 1, 1, device=self.device) * batch.mask.roll(1, 0)[..., None]

        def blended(x: Tensor) -> Tensor:
            return x + shares * (x.roll(1, 0) - x)

        raws = self._raw([blended(x) for x, _ in self._encoded(batch)], batch.mask)
        outputs = [voting.output(raw, batch.mask) for raw in raws]
        targets = voting.targets(actions, outputs[0])
        targets = targets._replace(inside=blended(targets.inside))
        return torch.stack([voting.loss(output, targets) for output in outputs]).sum()

    def candidates(self, scores: np.ndarray, spans: np.ndarray, proposing: np.ndarray) -> Candidates:
        return voting.candidates(scores, spans, proposing)

    def _encoded(self, batch: Batch) -> list[tuple[Tensor, Tensor]]:
        """Each expert's input, and the steps at which its stream is seen."""
        rgb = self.rgb(batch)
        encoded = [(encoder(rgb), batch.rgb_seen) for encoder in self.features]
        if self.pose:
            encoded.append(self.pose(*_poses(batch), self.body_frame))
        return [(masked(x, seen), seen) for x, seen in encoded]

    def _raw(self, encoded: Sequence[Tensor], mask: Tensor) -> list[Tensor]:
        layers = zip(encoded, self.experts, self.class_heads, strict=True)
        return [head(expert(x, mask)).float() for x, expert, head in layers]


def _poses(batch: Batch) -> tuple[Tensor, Tensor]:
    keypoints, confidence = filled(batch.keypoints, batch.confidence)
    return keypoints, confidence * batch.mask[..., None, None]
