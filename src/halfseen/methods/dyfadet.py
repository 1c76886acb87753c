"""DyFADet (Yang et al., ECCV 2024), and DyFADet+, which gates a skeleton pyramid into it level by level."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.nn.batch import Batch
from halfseen.nn.inputs import InputSpec
from halfseen.nn.layers import Conv, ConvTower, DepthwiseConv, ScaledDropPath, doubled, halved, mlp, taps, time_mean
from halfseen.nn.pyramid import BLOCK_STRIDES, LEVELS, WIDTH, Backbone, PyramidDetector, level_masks

GROUPS = 16
HIDDEN = 768
WIDE_KERNEL = 11
TAU = 1.5
LEAK = 0.01
RESIDUAL_SCALE = 0.5
RESIDUAL_DROPOUT = 0.05
GATE_BIAS = -2.0


class DyFADet(PyramidDetector):
    """Takes one stream, or both concatenated."""

    def __init__(self, spec: InputSpec, inputs: int | None = None) -> None:
        super().__init__(spec, DyHead(), DyHead())
        # DyHead's outputs start much alike at every step, so from a bias of 0 the offsets' ReLU can be dead everywhere.
        nn.init.constant_(self.offset_head.bias, 2.0)
        embedding = ConvTower(inputs or spec.rgb_channels + spec.pose_channels, WIDTH)
        self.backbone = Backbone(embedding, [DynE(stride) for stride in BLOCK_STRIDES])

    def pyramid(self, batch: Batch) -> tuple[list[Tensor], Tensor | None]:
        parts = [self.rgb(batch)] if self.spec.rgb_channels else []
        if self.spec.skeleton:
            parts.append(self.one_person(batch)[0])
        return self.backbone(torch.cat(parts, -1), batch.mask), None


class DyFADetPlus(DyFADet):
    def __init__(self, spec: InputSpec) -> None:
        super().__init__(spec, spec.rgb_channels)
        self.skeleton = Backbone(ConvTower(spec.pose_channels, WIDTH), [ConvBlock(s) for s in BLOCK_STRIDES])
        self.fusions = nn.ModuleList(GatedResidual() for _ in range(LEVELS))

    def pyramid(self, batch: Batch) -> tuple[list[Tensor], Tensor | None]:
        rgb = self.backbone(self.rgb(batch), batch.mask)
        skeleton = self.skeleton(self.one_person(batch)[0], batch.mask)
        fused = [
            fuse(*level) for fuse, *level in zip(self.fusions, rgb, skeleton, level_masks(batch.mask), strict=True)
        ]
        return [level for level, _ in fused], fused[0][1].float().mean(-1)


class DynE(nn.Module):
    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.norm = nn.LayerNorm(WIDTH)
        self.mlp = mlp(WIDTH, HIDDEN, WIDTH)
        self.group_gain = nn.Parameter(torch.ones(WIDTH))
        self.group_shift = nn.Parameter(torch.zeros(WIDTH))
        self.instant, self.instant_gate, self.window, self.narrow_gate = (DepthwiseConv(WIDTH, 1) for _ in range(4))
        self.wide_gate = DepthwiseConv(WIDTH, WIDE_KERNEL)
        for conv in (self.instant, self.instant_gate, self.window, self.narrow_gate, self.wide_gate):
            nn.init.normal_(conv.weight, std=0.1)  # from zero, as published for THUMOS, they never get a gradient
        self.mix_path, self.mlp_path = (ScaledDropPath(WIDTH) if stride == 2 else torch.add for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        if self.stride == 2:
            x, mask = halved(x, mask)
        u = self.norm(x)
        instant = self.instant(u, mask) * self.instant_gate(time_mean(u, mask), mask[:, :1]).relu()
        window = self.window(u, mask) * (self.narrow_gate(u, mask) + self.wide_gate(u, mask)).relu()
        x = self.mix_path(x, u + instant + window)
        return self.mlp_path(x, self.mlp(self._group_norm(x, mask)))

    def _group_norm(self, x: Tensor, mask: Tensor) -> Tensor:
        groups = x.unflatten(-1, (GROUPS, -1))
        centred = groups - time_mean(groups.mean(-1), mask)[..., None]
        normal = centred * (time_mean(centred.square().mean(-1), mask)[..., None] + 1e-5).rsqrt()
        return normal.flatten(2) * self.group_gain + self.group_shift


def restricted_tanh(x: Tensor) -> Tensor:
    """As published going forward. A little gradient passes a shut gate, or one shut at every step would stay so."""
    gate = ((torch.tanh(x - TAU) + math.tanh(TAU)) / (1 + math.tanh(TAU))).relu()
    return gate + LEAK * (x - x.detach()) * (x <= 0)


class NeighbourDFA(nn.Module):
    """Dynamic feature aggregation with a gate for each channel. Its weight holds the taps, so they are squared."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = DepthwiseConv(WIDTH)
        self.linear = nn.Linear(3 * WIDTH, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        gate = restricted_tanh(self.gate(x, mask))
        return self.norm(self.linear(torch.cat([tap * gate for tap in taps(x * x, mask)], -1)))


class DepthDFA(nn.Module):
    """Dynamic feature aggregation whose weight is a convolution of the taps, with one gate for each step."""

    def __init__(self) -> None:
        super().__init__()
        self.weigh = Conv(3 * WIDTH, WIDTH)
        self.weight_norm = nn.LayerNorm(WIDTH)
        self.gate = Conv(3 * WIDTH, 1)
        self.linear = nn.Linear(3 * WIDTH, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        nn.init.constant_(self.gate.bias, TAU)  # half open

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        stacked = torch.cat(taps(x, mask), -1)
        weight = self.weight_norm(self.weigh(stacked, mask)) * restricted_tanh(self.gate(stacked, mask))
        return self.norm(self.linear(stacked * weight.repeat(1, 1, 3)))


class DyHeadRound(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.from_finer = NeighbourDFA()
        self.from_coarser = NeighbourDFA()
        self.depth = DepthDFA()
        self.neighbour_weight = nn.Parameter(torch.zeros(1))
        self.own_weight = nn.Parameter(torch.ones(1))

    def forward(self, levels: list[Tensor], masks: list[Tensor]) -> list[Tensor]:
        outputs = []
        for level, x in enumerate(levels):
            neighbours = []
            if level > 0:
                neighbours.append(self.from_finer(levels[level - 1], masks[level - 1])[:, ::2])
            if level + 1 < len(levels):
                neighbours.append(doubled(self.from_coarser(levels[level + 1], masks[level + 1]), x.shape[1]))
            mixed = sum(neighbours) * self.neighbour_weight + x * self.own_weight
            outputs.append(self.depth(mixed, masks[level]).relu())
        return outputs


class DyHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = DyHeadRound()
        self.second = DyHeadRound()

    def forward(self, levels: list[Tensor], masks: list[Tensor]) -> list[Tensor]:
        return list(self.second(self.first(levels, masks), masks))


class ConvBlock(nn.Module):
    """The skeleton pyramid's block. The paper only names it; this is a plain residual pair of convolutions."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.first = Conv(WIDTH, WIDTH, stride=stride)
        self.second = Conv(WIDTH, WIDTH)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        branch = self.second(self.first(x, mask).relu(), mask[:, :: self.stride])
        return ((halved(x, mask)[0] if self.stride == 2 else x) + branch).relu()


class GatedResidual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = Conv(WIDTH, WIDTH)
        self.second = Conv(WIDTH, WIDTH)
        self.gate = nn.Linear(2 * WIDTH, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        nn.init.constant_(self.gate.bias, GATE_BIAS)

    def forward(self, rgb: Tensor, skeleton: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        gate = self.gate(torch.cat([rgb, skeleton], -1)).sigmoid()
        adapted = F.gelu(self.second(F.gelu(self.first(skeleton, mask)), mask))
        return self.norm(rgb + RESIDUAL_SCALE * F.dropout(gate * adapted, RESIDUAL_DROPOUT, self.training)), gate
