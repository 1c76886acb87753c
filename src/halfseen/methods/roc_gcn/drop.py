"""A-BPGD (section 3.1): learns which joints and frames to drop. Tensors are samples x frames x joints x C."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.skeleton import Skeleton
from halfseen.nn.graph import bones
from halfseen.nn.layers import mlp

REDUCTION = 4
KEEPING_BIAS = 2.0  # from each of two branches: at first a joint is kept 98% of the time


class _Drop(nn.Module):
    """Along one axis. A drop spreads to the neighbours, so a place is kept only if all of those are."""

    neighbours: Tensor

    def __init__(self, neighbours: Tensor) -> None:
        super().__init__()
        self.register_buffer("neighbours", neighbours.float(), persistent=False)
        size = len(neighbours)
        self.of_max, self.of_mean = (mlp(size, max(1, size // REDUCTION), size) for _ in range(2))

    def forward(self, x: Tensor, others: tuple[int, int]) -> Tensor:
        logits = (self.of_max(x.amax(others)) + self.of_mean(x.mean(others))).float() + 2 * KEEPING_BIAS
        expected = (F.logsigmoid(logits) @ self.neighbours).exp().float()
        if not self.training:
            return expected
        kept = (1 - torch.bernoulli(logits.sigmoid())) @ self.neighbours == 0
        return kept + expected - expected.detach()  # straight through


class AdaptiveDrop(nn.Module):
    def __init__(self, skeleton: Skeleton, frames: int, channels: int) -> None:
        super().__init__()
        joined = bones(skeleton)
        steps = torch.arange(frames)
        self.joints = _Drop(joined + joined.T + torch.eye(len(joined)))
        self.frames = _Drop((steps[:, None] - steps).abs() <= 1)
        self.balance = nn.Linear(2 * channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        in_space = x * self.joints(x, (1, 3))[:, None, :, None]
        in_time = x * self.frames(x, (2, 3))[..., None, None]
        share = self.balance(torch.cat([in_space, in_time], -1).mean((1, 2), True)).sigmoid()
        return share * in_space + (1 - share) * in_time
