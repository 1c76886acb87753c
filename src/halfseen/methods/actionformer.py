"""ActionFormer (Zhang, Wu and Li, ECCV 2022): a pyramid of local-attention transformer blocks."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.nn.batch import Batch
from halfseen.nn.inputs import InputSpec
from halfseen.nn.layers import ConvTower, DepthwiseConv, ScaledDropPath, halved, mlp
from halfseen.nn.precision import as_factor
from halfseen.nn.pyramid import BLOCK_STRIDES, WIDTH, Backbone, PyramidDetector

HEADS = 4
REACH = 9
CHUNK = 32  # queries that share one small attention problem


class ActionFormer(PyramidDetector):
    window_steps = 11520  # it only looks nearby, so a longer window changes nothing and repeats less

    def __init__(self, spec: InputSpec, inputs: int | None = None) -> None:
        super().__init__(spec, _Tower(WIDTH, WIDTH), _Tower(WIDTH, WIDTH))
        embedding = ConvTower(inputs or spec.rgb_channels or spec.pose_channels, WIDTH)
        self.backbone = Backbone(embedding, [_Block(stride) for stride in BLOCK_STRIDES])

    def pyramid(self, batch: Batch) -> tuple[list[Tensor], Tensor | None]:
        x = self.rgb(batch) if self.spec.rgb_channels else self.one_person(batch)[0]
        return self.backbone(x, batch.mask), None


class _Tower(ConvTower):
    def forward(self, levels: list[Tensor], masks: list[Tensor]) -> list[Tensor]:  # type: ignore[override]
        """All levels at once, end to end with a masked step after each."""
        x = torch.cat([F.pad(as_factor(level), (0, 0, 0, 1)) for level in levels], 1)
        mask = torch.cat([F.pad(m, (0, 1)) for m in masks], 1)
        return [part[:, :-1] for part in super().forward(x, mask).split([m.shape[1] + 1 for m in masks], 1)]


class _Projection(nn.Module):
    def __init__(self, stride: int) -> None:
        super().__init__()
        self.conv = DepthwiseConv(WIDTH, bias=False, stride=stride)
        self.norm = nn.LayerNorm(WIDTH)
        self.linear = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.linear(self.norm(self.conv(x, mask)))


class _Block(nn.Module):
    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.mlp_norm = nn.LayerNorm(WIDTH)
        self.query, self.key, self.value = (_Projection(stride) for _ in range(3))
        self.output = nn.Linear(WIDTH, WIDTH)
        self.mlp = mlp(WIDTH, 4 * WIDTH, WIDTH)
        self.attention_path = ScaledDropPath(WIDTH)
        self.mlp_path = ScaledDropPath(WIDTH)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        normal = as_factor(self.attention_norm(x))
        query = self.query(normal, mask)
        key = self.key(normal, mask)
        value = self.value(normal, mask)
        if self.stride == 2:
            x, mask = halved(x, mask)
        x = self.attention_path(x, self.output(local_attention(query, key, value, mask)))
        return self.mlp_path(x, self.mlp(self.mlp_norm(x)))


def local_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """Each step attends to the real steps within `REACH`, in time and memory linear in the length."""
    batch, steps, _ = query.shape
    spare = (CHUNK - steps % CHUNK) % CHUNK

    def chunks(x: Tensor, heads: int, margin: int) -> Tensor:
        """Chunks x heads x steps, with a `margin` each side, x channels."""
        padded = F.pad(x, (0, 0, CHUNK, CHUNK + spare))
        parts = padded.reshape(batch, -1, CHUNK, heads, x.shape[-1] // heads).transpose(2, 3)
        before = parts[:, :-2, :, CHUNK - margin :]
        after = parts[:, 2:, :, :margin]
        return torch.cat([before, parts[:, 1:-1], after], 3).flatten(0, 1)

    band = torch.ones(CHUNK, CHUNK + 2 * REACH, dtype=torch.bool, device=mask.device).triu().tril(2 * REACH)
    bias = torch.where(band & chunks(mask[..., None], 1, REACH).transpose(2, 3), 0.0, -1e4).to(query.dtype)
    # On problems this small, plain products are twice as fast as the fused kernel.
    products = chunks(query, HEADS, 0) @ chunks(key, HEADS, REACH).transpose(2, 3)
    logits = bias.add(products, alpha=(WIDTH // HEADS) ** -0.5)
    attended = logits.softmax(-1) @ chunks(value, HEADS, REACH)
    return attended.transpose(1, 2).reshape(batch, -1, WIDTH)[:, :steps]
