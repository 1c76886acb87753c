"""Joints relative to the body, so that neither the camera's distance nor the picture's size matters."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.skeleton import Skeleton

STEADYING = (1.0, 2.0, 3.0, 2.0, 1.0)  # weights over time for a body's centre and size
TINY = 1e-6


class Bodies(NamedTuple):
    joints: Tensor  # batch x steps x people x joints x coordinates, from the centre, in body sizes; 0 if unseen
    centre: Tensor  # batch x steps x people x 1 x coordinates
    size: Tensor  # batch x steps x people x 1 x 1


def over_time(x: Tensor, weights: tuple[float, ...]) -> Tensor:
    """A weighted sum of each step's neighbours, along axis 1."""
    padded = F.pad(x, (0, 0) * (x.ndim - 2) + (len(weights) // 2,) * 2)
    total = torch.zeros_like(x)
    for tap, weight in enumerate(weights):
        total.add_(padded[:, tap : tap + x.shape[1]], alpha=weight)
    return total


class BodyFrame(nn.Module):
    """A body's size is its seen bones' length over their usual length, so hiding the legs does not shrink it."""

    parents: Tensor
    anchors: Tensor
    usual_bones: Tensor

    def __init__(self, skeleton: Skeleton) -> None:
        super().__init__()
        self.register_buffer("parents", torch.tensor(skeleton.parents), persistent=False)
        self.register_buffer("anchors", torch.tensor(skeleton.torso) + 0.01, persistent=False)
        self.register_buffer("usual_bones", torch.ones(len(skeleton.joints)) / 2)

    def observe(self, keypoints: Tensor, confidence: Tensor) -> None:
        lengths, trust = (x.flatten(0, -2) for x in self._bones(keypoints, confidence))
        usual = (lengths * trust).sum(0) / (trust.sum(0) + TINY)
        self.usual_bones.copy_(usual / (usual.max() + TINY))

    def forward(self, keypoints: Tensor, confidence: Tensor) -> Bodies:
        lengths, trust = self._bones(keypoints, confidence)
        size = _steady_ratio((lengths * trust)[..., None], (self.usual_bones * trust)[..., None])
        weights = (confidence * self.anchors)[..., None]
        centre = _steady_ratio(keypoints * weights, weights)
        size = torch.where(size > 0, size, torch.inf)  # without one whole bone, there is no telling where joints are
        return Bodies(((keypoints - centre) / size).clamp(-8, 8) * (confidence > 0)[..., None], centre, size)

    def _bones(self, keypoints: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
        lengths = (keypoints - keypoints[..., self.parents, :]).square().sum(-1).sqrt()
        return lengths, confidence * confidence[..., self.parents] * (lengths > 0)


def _steady_ratio(values: Tensor, weights: Tensor) -> Tensor:
    total, weight = (over_time(x.sum(-2, keepdim=True), STEADYING) for x in (values, weights))
    return total / weight.clamp(min=TINY**2)


def clearest_person(joints: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
    """The flattened joints and mean confidence of whoever is seen best at each step."""
    mean, person = confidence.mean(-1).max(-1)
    flat = joints.flatten(3)
    return flat.gather(2, person[..., None, None].expand(-1, -1, 1, flat.shape[3]))[:, :, 0], mean
