"""Layers over time. None lets padding reach a real step."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.nn.precision import as_factor


def masked(x: Tensor, mask: Tensor) -> Tensor:
    return x * mask[..., None]


def taps(x: Tensor, mask: Tensor, size: int = 3, stride: int = 1) -> list[Tensor]:
    """`x` shifted to each of the `size` places around every step."""
    padded = F.pad(masked(x, mask), (0, 0, size // 2, size // 2))
    return [padded[:, tap : tap + x.shape[1] : stride] for tap in range(size)]


def halved(x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """A max-pool of three steps, at stride 2."""
    pooled = F.max_pool1d(x.masked_fill(~mask[..., None], -1e4).transpose(1, 2), 3, 2, 1).transpose(1, 2)
    return masked(pooled, mask[:, ::2]), mask[:, ::2]


def doubled(x: Tensor, steps: int) -> Tensor:
    """Nearest-neighbour resizing to the level below, whose length is `steps`."""
    return x[:, :, None].expand(-1, -1, 2, -1).flatten(1, 2)[:, :steps]


def time_mean(x: Tensor, mask: Tensor) -> Tensor:
    return masked(x, mask).sum(1, keepdim=True) / mask.sum(1).clamp(min=1)[:, None, None]


def _convolved(x: Tensor, mask: Tensor, kernel: Tensor, bias: Tensor | None, stride: int, groups: int = 1) -> Tensor:
    """`kernel` is outputs x taps x inputs. As a picture one row high with its channels last, `x` needs no copy."""
    picture = masked(as_factor(x), mask)[:, None].permute(0, 3, 1, 2)
    kernel = kernel[:, None].permute(0, 3, 1, 2)
    convolved = F.conv2d(picture, kernel, bias, (1, stride), (0, kernel.shape[-1] // 2), groups=groups)
    return convolved[:, :, 0].transpose(1, 2)


class Conv(nn.Linear):
    """A convolution of three steps. A narrow one runs fastest as one matrix product."""

    WIDE = 512

    def __init__(self, inputs: int, outputs: int, bias: bool = True, stride: int = 1) -> None:
        super().__init__(3 * inputs, outputs, bias)
        self.stride = stride

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        if self.out_features < self.WIDE:
            return super().forward(torch.cat(taps(x, mask, stride=self.stride), -1))
        return _convolved(x, mask, self.weight.view(self.out_features, 3, -1), self.bias, self.stride)


class DepthwiseConv(nn.Module):
    def __init__(self, width: int, size: int = 3, bias: bool = True, stride: int = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(size, width).uniform_(-(size**-0.5), size**-0.5))
        self.bias = nn.Parameter(torch.zeros(width)) if bias else None
        self.stride = stride
        self.width = width

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return _convolved(x, mask, self.weight.T[..., None], self.bias, self.stride, self.width)


class ConvTower(nn.Module):
    """Two rounds of convolution, layer norm and ReLU."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList([Conv(inputs, width, bias=False), Conv(width, width, bias=False)])
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(conv(x, mask)).relu()
        return x


class MaskedBatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        return torch.zeros_like(x).index_put((mask,), super().forward(x[mask]))


class ScaledDropPath(nn.Module):
    """Adds a residual branch, scaled by channel from nearly nothing, and in training drops it for some samples."""

    def __init__(self, width: int, drop: float = 0.1) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.full((width,), 1e-4))
        self.drop = drop

    def forward(self, x: Tensor, branch: Tensor) -> Tensor:
        return x.addcmul(branch, self.scale * F.dropout(branch.new_ones(len(x), 1, 1), self.drop, self.training))


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class Standardise(nn.Module):
    """Gives each channel the mean 0 and spread 1 that it had over the training recordings."""

    mean: Tensor
    spread: Tensor
    LIMIT = 6.0

    def __init__(self, channels: int, one_unit: bool = True) -> None:
        super().__init__()
        self.one_unit = one_unit
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))

    def observe(self, rows: Tensor) -> None:
        if rows.numel():
            spread, mean = torch.std_mean(rows.float(), 0, correction=0)
            self.mean.copy_(mean)
            # A channel that barely moved in training must not explode when it does.
            if self.one_unit:
                self.spread.copy_(spread.clamp(min=0.1 * float(spread.mean()) or 1.0))
            else:  # pascals are no measure of metres, so each goes by its own size
                self.spread.copy_(spread.where(spread > 1e-6 * mean.abs(), mean.abs().clamp(min=1)))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean).div_(self.spread).clamp_(-self.LIMIT, self.LIMIT)
