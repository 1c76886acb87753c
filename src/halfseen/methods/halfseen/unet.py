"""A U-Net over time. Its cost is linear in the length, and each level doubles how far it sees."""

from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.nn.layers import Conv, doubled, masked

DROPOUT = 0.1


class UNet(nn.Module):
    def __init__(self, width: int, levels: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(_Block(width) for _ in range(levels))
        self.up = nn.ModuleList(_Block(width) for _ in range(levels - 1))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x, skips = self.down[0](F.dropout(x, DROPOUT, self.training), mask), []
        for block in self.down[1:]:
            skips.append((x, mask))
            pairs = F.pad(masked(x, mask), (0, 0, 0, x.shape[1] % 2))
            mask = mask[:, ::2]
            x = block((pairs[:, ::2] + pairs[:, 1::2]) / 2, mask)
        for block, (skip, mask) in zip(self.up, reversed(skips), strict=True):
            x = block(skip + doubled(x, skip.shape[1]), mask)
        return self.norm(x)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.conv, self.linear = nn.LayerNorm(width), Conv(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return x + self.linear(F.gelu(self.conv(self.norm(x), mask)))
