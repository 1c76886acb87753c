"""One stream's expert: dilated convolutions over time, as in one stage of MS-TCN (Farha and Gall 2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.methods.halfseen.steps.measures import Measures
from halfseen.nn.augment import mixed
from halfseen.nn.layers import masked

WIDTH = 64
DROPOUT = 0.2
# Of whole measures, for a whole window: it is people and days that differ, and noise at each step would average away.
MEASURE_DROPOUT = 0.2
MEASURE_OFFSET = 0.3
BLANKED = 0.15  # of the time, unless the stream is a pose, in runs of
BLANKED_STEPS = 16


class Expert(nn.Module):
    def __init__(self, measures: int, is_pose: bool, layers: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Linear(measures, 2 * WIDTH if is_pose else WIDTH)
        self.second = nn.Linear(2 * WIDTH, WIDTH) if is_pose else None
        self.ends = nn.Linear(2, WIDTH, bias=False)
        self.convs = nn.ModuleList(_DilatedConv(2**layer) for layer in range(layers))
        self.head = nn.Linear(WIDTH, outputs)

    def _encoded(self, measures: Measures, noise: float) -> Tensor:
        """Batch x steps x WIDTH. Of several bodies the strongest response is kept, so their order does not matter."""
        values, seen = measures
        if self.training:
            kept = F.dropout(torch.ones_like(values[:, :1]), MEASURE_DROPOUT)
            values = torch.addcmul(kept * noise * MEASURE_OFFSET * torch.randn_like(kept), values, kept)
        if self.second is None:
            return masked(self.first(values), seen)[:, :, 0]
        return masked(self.second(masked(self.first(values).relu(), seen).amax(2)), seen.any(-1))

    def forward(
        self, measures: Measures, ends: Tensor, mask: Tensor, blended: Tensor | None = None, noise: float = 0
    ) -> Tensor:
        """In training, each window is `blended` with that share of its neighbour, and `noise` scales the offsets."""
        x = self._encoded(measures, noise) + self.ends(ends)
        x = x if blended is None else mixed(x, blended)
        if self.training and self.second is None:
            shown = torch.rand_like(x[:, ::BLANKED_STEPS, 0]) > BLANKED
            x = masked(x, shown.repeat_interleave(BLANKED_STEPS, 1)[:, : x.shape[1]])
        kept = (torch.rand_like(x) > DROPOUT) / (1 - DROPOUT) if self.training else None
        for layer, conv in enumerate(self.convs):
            branch = conv(masked(x, mask)).relu()
            # One draw serves every layer, shifted: drawing costs a processor as much as convolving.
            x = x + branch if kept is None else x.addcmul(branch, kept.roll(layer, 1).roll(layer, 0))
        return self.head(x).float()


class _DilatedConv(nn.Linear):
    def __init__(self, dilation: int) -> None:
        super().__init__(3 * WIDTH, WIDTH)
        self.dilation = dilation

    def forward(self, x: Tensor) -> Tensor:
        """As a picture one row high with its channels last, `x` needs no copy."""
        picture = x[:, None].permute(0, 3, 1, 2)
        kernel = self.weight.view(WIDTH, 1, 3, WIDTH).permute(0, 3, 1, 2)
        convolved = F.conv2d(picture, kernel, self.bias, padding=(0, self.dilation), dilation=(1, self.dilation))
        return convolved[:, :, 0].transpose(1, 2)
