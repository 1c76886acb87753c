"""The three parts of OC-GCN (the paper's section 3.2). Tensors are samples x frames x joints x channels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.skeleton import Skeleton
from halfseen.methods.roc_gcn.drop import REDUCTION
from halfseen.nn.graph import Norm, bones
from halfseen.nn.layers import mlp

HOPS = 3


class PartAttention(nn.Module):
    """LG-BPGA: channel attention for the torso and each limb, joined to the whole."""

    def __init__(self, skeleton: Skeleton, width: int) -> None:
        super().__init__()
        self.parts = [
            [j for j, own in enumerate(skeleton.parts) if own == part] for part in sorted(set(skeleton.parts))
        ]
        self.part_of = [sorted(set(skeleton.parts)).index(part) for part in skeleton.parts]
        self.attentions = nn.ModuleList(mlp(2 * width, width // REDUCTION, width) for _ in self.parts)
        self.join = nn.Sequential(nn.Linear(2 * width, width, bias=False), Norm(width), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        peaks = x.amax(1)
        means = x.mean(1)
        pooled = (torch.cat([peaks[:, joints].amax(1), means[:, joints].mean(1)], -1) for joints in self.parts)
        weights = torch.stack([attention(part) for attention, part in zip(self.attentions, pooled, strict=True)], 1)
        return self.join(torch.cat([x * weights.sigmoid()[:, None, self.part_of], x], -1))


class Guidance(nn.Module):
    """Fills each hidden joint from the seen ones, the nearest along the bones counting most."""

    nearness: Tensor

    def __init__(self, skeleton: Skeleton, width: int) -> None:
        super().__init__()
        steps = bones(skeleton) + bones(skeleton).T
        self.register_buffer("nearness", torch.linalg.inv(torch.eye(len(steps)) - 0.2 * F.normalize(steps, 1)), False)
        self.refine = nn.Sequential(nn.Linear(width, width, bias=False), Norm(width))

    def forward(self, x: Tensor, seen: Tensor) -> Tensor:
        """`seen` is samples x frames x joints, from 0 to 1."""
        filled = F.normalize(self.nearness * seen[:, :, None], 1, -1, 1e-30) @ x
        return (x + self.refine(torch.lerp(filled, x.to(filled), seen[..., None].to(filled)))).relu()


class MultiHop(nn.Module):
    """Eq. 15 and 16, as a residual."""

    hops: Tensor

    def __init__(self, skeleton: Skeleton, width: int) -> None:
        super().__init__()
        joined = bones(skeleton) + bones(skeleton).T + torch.eye(len(skeleton.joints))
        normal = joined * (joined.sum(0) * joined.sum(1, True)).rsqrt()
        self.register_buffer("hops", torch.stack([normal.matrix_power(hop + 1) for hop in range(HOPS)]), False)
        self.own = nn.Linear(width, width)
        self.others = nn.Linear(width, width, bias=False)
        self.weights = nn.Parameter(torch.full((HOPS, width), 1 / HOPS))

    def forward(self, x: Tensor) -> Tensor:
        own = self.own(x)
        others = self.others(x)
        return x + sum(w * (own + hop @ others) for w, hop in zip(self.weights, self.hops, strict=True)).sigmoid()  # type: ignore[union-attr]
