"""Layers over a skeleton in time. Tensors are samples x frames x joints x channels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.skeleton import Skeleton


def bones(skeleton: Skeleton) -> Tensor:
    """Joints x joints: 1 from each joint to its parent."""
    return torch.eye(len(skeleton.joints))[torch.tensor(skeleton.parents)].fill_diagonal_(0)


class Norm(nn.BatchNorm1d):
    """Batch norm of the last axis."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.reshape(-1, x.shape[-1])).view(x.shape)


class TimeConv(nn.Linear):
    """A convolution along axis 1, as one matrix product."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__(size * inputs, outputs, bias=False)
        self.size = size
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        padded = F.pad(x, (0, 0) * (x.ndim - 2) + (self.size // 2,) * 2)
        return super().forward(torch.cat([padded[:, k : k + x.shape[1] : self.stride] for k in range(self.size)], -1))


class GraphBlock(nn.Module):
    """A graph convolution, then one in time, each with a residual. Each group of channels learns its own graph."""

    def __init__(self, skeleton: Skeleton, inputs: int, outputs: int, stride: int = 1, size: int = 3) -> None:
        super().__init__()
        inward = bones(skeleton)
        subsets = torch.eye(len(inward)), inward, F.normalize(inward.T, 1)
        self.graphs = nn.Parameter(torch.stack([subsets[group % 3] for group in range(8)]))
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.graph_norm = Norm(outputs)
        self.residual = nn.Linear(inputs, outputs) if inputs != outputs else nn.Identity()
        self.time = TimeConv(outputs, outputs, size, stride)
        self.time_norm = Norm(outputs)

    def forward(self, x: Tensor) -> Tensor:
        groups = self.linear(x).unflatten(-1, (len(self.graphs), -1))
        x = (
            self.graph_norm(torch.einsum("guv,btvgc->btugc", self.graphs, groups).flatten(3)) + self.residual(x)
        ).relu()
        return (self.time_norm(self.time(x)) + x[:, :: self.time.stride]).relu()
