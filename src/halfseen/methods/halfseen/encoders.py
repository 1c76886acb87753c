"""From each stream to its expert's input."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.streams import StreamSpec
from halfseen.nn.body import BodyFrame, over_time
from halfseen.nn.layers import Standardise, mlp

NOISE_LASTS_STEPS = 8  # noise that changed at every step would simply be averaged away
EMBEDDING_DROPOUT = 0.5
EMBEDDING_NOISE = 1.0
REDUNDANT_CHANNELS = 384  # fewer channels repeat each other less, and get less dropout and noise
GRID_DROPOUT = 0.1
POSE_DROPOUT = 0.1
MOST_SPACED = 20  # joints whose distances, and whose bones' angles, to each other are measured
FILLING = (0.0004, 0.02, 1.0, 0.02, 0.0004)  # a seen joint stays put; an unseen one comes from its neighbours in time
FILLED_TRUST = (0.2, 0.4, 1.0, 0.4, 0.2)


def _without_some_channels(x: Tensor, share: float, training: bool) -> Tensor:
    return x * F.dropout(torch.ones_like(x[:, :1]), share) if training else x


def encoder_for(stream: StreamSpec, people: int, width: int) -> nn.Module:
    """An encoder to that `width`, by the `stream`'s kind. `people` are usually in a pose stream at once."""
    if stream.kind == "pose":
        return PoseEncoder(stream, people, width)
    if stream.kind == "grid":
        return FeatureEncoder(stream.channels, width, GRID_DROPOUT)
    share = min(1, stream.channels / REDUNDANT_CHANNELS)
    return FeatureEncoder(stream.channels, width, EMBEDDING_DROPOUT * share, EMBEDDING_NOISE * share**0.5)


class FeatureEncoder(nn.Linear):
    """Dropout and noise stop it from learning each recording by heart."""

    def __init__(self, channels: int, width: int, dropout: float, noise: float = 0) -> None:
        super().__init__(channels, width)
        self.dropout = dropout
        self.noise = noise

    def forward(self, x: Tensor) -> Tensor:
        x = _without_some_channels(x, self.dropout, self.training)
        if self.training and self.noise:
            noise = torch.randn_like(x[:, ::NOISE_LASTS_STEPS]).repeat_interleave(NOISE_LASTS_STEPS, 1)
            x = x.add_(noise[:, : x.shape[1]], alpha=self.noise)
        return super().forward(x)


class PoseEncoder(nn.Module):
    """Describes each person alike and keeps the strongest response, so their number and order do not matter."""

    def __init__(
        self, stream: StreamSpec, people: int, width: int, dropout: float = POSE_DROPOUT, pairs: bool = False
    ) -> None:
        super().__init__()
        assert stream.skeleton
        joints, coordinates = stream.shape
        self.with_company = people > 1
        self.dropout = dropout
        self.spaced = stream.skeleton.main_joints(MOST_SPACED) if pairs else []
        measures = stream.channels * (3 + self.with_company) + 2 * coordinates
        measures += 2 * math.comb(len(self.spaced), 2)
        self.standardise = Standardise(measures)
        self.mlp = mlp(measures + joints, 2 * width, width)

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
