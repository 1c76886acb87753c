"""The default detector: an expert for each stream, and a gate that weighs them.

Each expert learns alone, so that none leans on another, and each is there to fall back on.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from halfseen.core.recording import POSE
from halfseen.methods.halfseen import voting
from halfseen.methods.halfseen.encoders import PoseEncoder, encoder_for, filled
from halfseen.methods.halfseen.gate import Gate, Opinions
from halfseen.methods.halfseen.unet import UNet
from halfseen.nn.augment import mixed
from halfseen.nn.batch import Actions, Batch, Candidates, Output
from halfseen.nn.body import over_time
from halfseen.nn.detector import Detector
from halfseen.nn.inputs import InputSpec
from halfseen.nn.layers import masked

WIDTH = 96
MOST_BLENDED = 0.5
BRIDGED_STEPS = 4  # an expert still has a say this far from the last step that it saw


class Halfseen(Detector):
    soft_nms_sigma = 0.5 / voting.ROOT
    needs_rgb = False

    def __init__(self, spec: InputSpec) -> None:
        super().__init__(spec)
        levels = max(4, math.ceil(math.log2(spec.longest_steps)) - 1)
        self.reach_steps = 8 * 2 ** (levels - 1)
        streams = spec.streams
        self.encoders = nn.ModuleDict({name: encoder_for(one, spec.people, WIDTH) for name, one in streams.items()})
        self.experts = nn.ModuleDict({name: UNet(WIDTH, levels) for name in streams})
        self.class_heads = nn.ModuleDict({name: voting.head(WIDTH, spec.classes) for name in streams})
        self.gate = Gate(len(streams), last_is_pose=POSE in streams)

    def observe(self, batch: Batch) -> None:
        super().observe(batch)
        for name, encoder in self.encoders.items():
            if isinstance(encoder, PoseEncoder):
                encoder.observe(*_poses(batch, name), self.body_frame(name))
        self.gate.usual_lead.copy_(batch.pose_lead[batch.mask].nanmedian().nan_to_num())

    def opinions(self, batch: Batch) -> Opinions:
        encoded, seen = zip(*self._encoded(batch), strict=True)
        raw = torch.stack(self._raw(encoded, batch.mask), -1)
        present = over_time(torch.stack(seen, -1).float(), (1,) * (2 * BRIDGED_STEPS + 1)) > 0
        confidence = batch.streams[POSE].confidence.mean(-1).amax(-1) if POSE in batch.streams else batch.mask.float()
        return Opinions(raw, present, confidence, batch.pose_lead, batch.mask)

    def forward(self, batch: Batch) -> Output:
        return self.gate(self.opinions(batch))

    def loss(self, batch: Batch, actions: list[Actions]) -> Tensor:
        """Each window is blended with a little of its neighbour in the batch (mixup), and so are its classes."""
        shares = MOST_BLENDED * torch.rand(len(actions), 1, 1, device=self.device) * batch.mask.roll(1, 0)[..., None]
        raws = self._raw([mixed(x, shares) for x, _ in self._encoded(batch)], batch.mask)
        outputs = [voting.output(raw, batch.mask) for raw in raws]
        targets = voting.targets(actions, outputs[0])
        targets = targets._replace(inside=mixed(targets.inside, shares))
        return torch.stack([voting.loss(output, targets) for output in outputs]).sum()

    def candidates(self, scores: np.ndarray, spans: np.ndarray, proposing: np.ndarray) -> Candidates:
        return voting.candidates(scores, spans, proposing)

    def _encoded(self, batch: Batch) -> list[tuple[Tensor, Tensor]]:
        """Each expert's input, and the steps at which its stream is seen."""
        encoded = []
        for name, encoder in self.encoders.items():
            if isinstance(encoder, PoseEncoder):
                x, seen = encoder(*_poses(batch, name), self.body_frame(name))
            else:
                x = encoder(self.standardised(batch, name))
                seen = batch.streams[name].confidence > 0
            encoded.append((masked(x, seen), seen))
        return encoded

    def _raw(self, encoded: Sequence[Tensor], mask: Tensor) -> list[Tensor]:
        layers = zip(encoded, self.experts.values(), self.class_heads.values(), strict=True)
        return [head(expert(x, mask)).float() for x, expert, head in layers]


def _poses(batch: Batch, name: str) -> tuple[Tensor, Tensor]:
    keypoints, confidence = filled(*batch.streams[name])
    return keypoints, confidence * batch.mask[..., None, None]
