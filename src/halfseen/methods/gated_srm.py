"""Gated SRM: confidence-biased attention refines the skeleton, and a gate adds it to ActionFormer's input."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.methods.actionformer import ActionFormer
from halfseen.nn.batch import Batch
from halfseen.nn.detector import Detector
from halfseen.nn.inputs import InputSpec
from halfseen.nn.layers import Conv, MaskedBatchNorm
from halfseen.nn.pyramid import WIDTH

HEADS = 8
DROPOUT = 0.1
EPSILON = 1e-6
GATE_BIAS = -2.0


class GatedSRM(ActionFormer):
    """Without `refined` the skeleton is only convolved; without `gated` it is concatenated to the RGB features."""

    def __init__(self, spec: InputSpec, refined: bool, gated: bool, gate_sees_confidence: bool = False) -> None:
        super().__init__(spec, spec.rgb_channels + (0 if gated else WIDTH))
        self.skeleton_conv = Conv(spec.pose_channels, WIDTH)
        self.skeleton_norm = MaskedBatchNorm(WIDTH)
        self.refinement = Refinement() if refined else None
        if refined:  # it attends to all of a window, so that stays as long as in training
            self.window_steps = Detector.window_steps
        self.gate = Gate(spec.rgb_channels, gate_sees_confidence) if gated else None

    def pyramid(self, batch: Batch) -> tuple[list[Tensor], Tensor | None]:
        skeleton, confidence = self._embedded(batch)
        if self.refinement:
            skeleton = self.refinement(skeleton, confidence, batch.mask)
        if not self.gate:
            return self.backbone(torch.cat([self.rgb(batch), skeleton], -1), batch.mask), None
        fused, gate = self.gate(self.rgb(batch), skeleton, confidence, batch.mask)
        return self.backbone(fused, batch.mask), gate.float().mean(-1)

    def attention(self, batch: Batch) -> Tensor | None:
        return self.refinement.received(*self._embedded(batch), batch.mask) if self.refinement else None

    def _embedded(self, batch: Batch) -> tuple[Tensor, Tensor]:
        joints, confidence = self.one_person(batch)
        return self.skeleton_norm(self.skeleton_conv(joints, batch.mask), batch.mask).relu(), confidence


class Refinement(nn.Module):
    """A transformer layer whose attention to each step is multiplied by that step's confidence (equations 1-4)."""

    def __init__(self) -> None:
        super().__init__()
        self.projections = nn.Linear(WIDTH, 3 * WIDTH)
        self.output = nn.Linear(WIDTH, WIDTH)
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.feed_forward_norm = nn.LayerNorm(WIDTH)
        self.feed_forward = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor, confidence: Tensor, mask: Tensor) -> Tensor:
        attended = F.scaled_dot_product_attention(*self._attention_inputs(x, confidence, mask))
        x = self.attention_norm(x + self.output(attended.transpose(1, 2).flatten(2)))
        return self.feed_forward_norm(x + self.feed_forward(x))

    def received(self, x: Tensor, confidence: Tensor, mask: Tensor) -> Tensor:
        """The attention each step gets, summed over queries and averaged over heads. An even share is 1."""
        query, key, _, bias = self._attention_inputs(x, confidence, mask)
        weights = (query @ key.mT / query.shape[-1] ** 0.5 + bias).float().softmax(-1)
        return (weights.mean(1) * mask[..., None]).sum(1)

    def _attention_inputs(self, x: Tensor, confidence: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        query, key, value = self.projections(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = (confidence + EPSILON).log().masked_fill(~mask, -torch.inf)
        return query, key, value, bias[:, None, None].to(query.dtype)


class Gate(nn.Module):
    """Equations 5-7. It starts nearly shut, so that training starts from the RGB features."""

    def __init__(self, channels: int, sees_confidence: bool) -> None:
        super().__init__()
        self.projection = nn.Linear(WIDTH, channels)
        self.norm = MaskedBatchNorm(channels)
        self.linear = nn.Linear(2 * channels, channels)
        self.sees_confidence = sees_confidence
        nn.init.zeros_(self.linear.weight)
        nn.init.constant_(self.linear.bias, GATE_BIAS)

    def forward(self, rgb: Tensor, skeleton: Tensor, confidence: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        skeleton = self.norm(self.projection(skeleton), mask).relu()
        gate = self.linear(torch.cat([rgb, skeleton], -1)).sigmoid()
        if self.sees_confidence:
            gate = gate * confidence[..., None]
        return rgb + gate * skeleton, gate
