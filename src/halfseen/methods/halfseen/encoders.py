"""From each stream to its expert's input."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.nn.body import BodyFrame, over_time
from halfseen.nn.detector import Shape
from halfseen.nn.layers import Standardise, mlp

NOISE_LASTS_STEPS = 8  # noise that changed at every step would simply be averaged away
POSE_DROPOUT = 0.1
MOST_SPACED = 20  # joints whose distances, and whose bones' angles, to each other are measured
FILLING = (0.0004, 0.02, 1.0, 0.02, 0.0004)  # a seen joint stays put; an unseen one comes from its neighbours in time
FILLED_TRUST = (0.2, 0.4, 1.0, 0.4, 0.2)


def _without_some_channels(x: Tensor, share: float, training: bool) -> Tensor:
    return x * F.dropout(torch.ones_like(x[:, :1]), share) if training else x


class FeatureEncoder(nn.Linear):
    """Reads some of the RGB channels. Dropout and noise stop it from learning each clip by heart."""

    def __init__(self, first: int, channels: int, width: int, dropout: float, noise: float = 0) -> None:
        super().__init__(channels, width)
        self.first, self.dropout, self.noise = first, dropout, noise

    def forward(self, rgb: Tensor) -> Tensor:
        x = _without_some_channels(rgb.narrow(-1, self.first, self.in_features), self.dropout, self.training)
        if self.training and self.noise:
            noise = torch.randn_like(x[:, ::NOISE_LASTS_STEPS]).repeat_interleave(NOISE_LASTS_STEPS, 1)
            x = x.add_(noise[:, : x.shape[1]], alpha=self.noise)
        return super().forward(x)


class PoseEncoder(nn.Module):
    """Describes each person alike and keeps the strongest response, so their number and order do not matter."""

    def __init__(self, shape: Shape, width: int, dropout: float = POSE_DROPOUT, pairs: bool = False) -> None:
        super().__init__()
        self.with_company, self.dropout = shape.people > 1, dropout
        self.spaced = shape.skeleton.main_joints(MOST_SPACED) if pairs and shape.skeleton else []
        measures = shape.pose_channels * (3 + self.with_company) + 2 * shape.coordinates
        measures += 2 * math.comb(len(self.spaced), 2)
        self.standardise = Standardise(measures)
        self.mlp = mlp(measures + shape.pose_channels // shape.coordinates, 2 * width, width)

    def observe(self, keypoints: Tensor, confidence: Tensor, frame: BodyFrame) -> None:
        values, trust, _ = self._measures(keypoints, confidence, frame)
        self.standardise.observe(values[trust.any(-1)])

    def forward(self, keypoints: Tensor, confidence: Tensor, frame: BodyFrame) -> tuple[Tensor, Tensor]:
        """The encoding, and the steps at which somebody is seen."""
        values, trust, confidence = self._measures(keypoints, confidence, frame)
        values = _without_some_channels(self.standardise(values) * trust, self.dropout, self.training)
        people, seen = self.mlp(torch.cat([values, confidence], -1)), (confidence > 0).any(-1)
        return people.masked_fill(~seen[..., None], -1e4).max(2).values, seen.any(-1)

    def _measures(self, keypoints: Tensor, confidence: Tensor, frame: BodyFrame) -> tuple[Tensor, Tensor, Tensor]:
        """Joints, bones, their speed, the body's speed and place, and the others' joints; and the trust in each."""
        joints, centre, size = frame(keypoints, confidence)
        trust = confidence.sqrt()[..., None]
        trust_twice, anybody = trust.minimum(_earlier(trust)), trust.amax(-2, keepdim=True)
        parts = [
            (joints, trust),
            (joints - joints[..., frame.parents, :], trust.minimum(trust[..., frame.parents, :])),
            (joints - _earlier(joints), trust_twice),
            (((centre - _earlier(centre)) / size).clamp(-1, 1), trust_twice.amax(-2, keepdim=True)),
            ((centre / size).clamp(-50, 50), anybody),
        ]
        if self.with_company:
            own = confidence[..., None]
            others = own.sum(2, keepdim=True) - own
            theirs = ((keypoints * own).sum(2, keepdim=True) - keypoints * own) / others.clamp(min=1e-3)
            parts.append((((theirs - centre) / size).clamp(-8, 8), others.clamp(0, 1) * anybody))
        if self.spaced:  # they do not change as the body turns
            first, second = torch.triu_indices(len(self.spaced), len(self.spaced), 1)
            (points, of_points), (bones, of_bones) = ((x[..., self.spaced, :] for x in part) for part in parts[:2])
            bones = F.normalize(bones, dim=-1)
            for table, own in ((torch.cdist(points, points), of_points), (bones @ bones.mT, of_bones)):
                parts.append((table[..., first, second, None], own[..., first, :].minimum(own[..., second, :])))
        values = torch.cat([(value * (weight > 0)).flatten(3) for value, weight in parts], -1)
        return values, torch.cat([weight.expand_as(value).flatten(3) for value, weight in parts], -1), confidence


def filled(keypoints: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
    """Bridge brief losses of a joint, at no more than half confidence."""
    total = over_time(keypoints * confidence[..., None], FILLING)
    keypoints = total / over_time(confidence, FILLING).clamp(min=1e-9)[..., None]
    trusted = torch.where(confidence > 0, confidence, over_time(confidence, FILLED_TRUST).clamp(max=0.5))
    return keypoints, trusted


def _earlier(x: Tensor) -> Tensor:
    return torch.cat([torch.zeros_like(x[:, :1]), x[:, :-1]], 1)
