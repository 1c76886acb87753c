"""How much say each expert has, at each step."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from halfseen.methods.halfseen import voting
from halfseen.nn.batch import Actions, Output
from halfseen.nn.body import over_time

USUAL_CONFIDENCE = 0.7
PULL, FITTING_STEPS = 0.015, 60


class Opinions(NamedTuple):
    raw: Tensor  # batch x steps x head outputs x experts
    present: Tensor  # batch x steps x experts: whether the expert has anything to go by
    confidence: Tensor  # batch x steps, of the pose
    mask: Tensor


class Gate(nn.Module):
    """A softmax over the experts that are present, with logits that are linear in pose confidence.

    Naming and timing have their own weights. They are fitted on held-out footage: on the footage it learned from,
    the expert that memorises best looks the most reliable, and a gate trained there trusts the wrong one.
    """

    weights: Tensor  # (naming, timing) x (level, slope) x experts

    def __init__(self, experts: int, last_is_pose: bool) -> None:
        super().__init__()
        self.last_is_pose = last_is_pose
        self.register_buffer("weights", self._untuned(experts))

    def forward(self, opinions: Opinions) -> Output:
        raw, shares = _weighed(opinions, self.weights)
        return voting.output(raw, opinions.mask, shares[..., -1] if self.last_is_pose else None)

    def fit(self, opinions: Opinions, actions: list[Actions]) -> None:
        untuned = self._untuned(self.weights.shape[-1]).to(self.weights)
        weights = untuned.clone().requires_grad_()
        optimiser, targets = torch.optim.Adam([weights], 0.1), voting.targets(actions, self(opinions))
        for _ in range(FITTING_STEPS):
            optimiser.zero_grad()
            loss = voting.loss(voting.output(_weighed(opinions, weights)[0], opinions.mask), targets)
            (loss.log() + PULL * (weights - untuned).square().sum()).backward()
            optimiser.step()
        self.weights.copy_(weights.detach())

    def _untuned(self, experts: int) -> Tensor:
        weights = torch.zeros(2, 2, experts)
        weights[:, 1, -1] = self.last_is_pose * 0.75
        return weights


def _weighed(opinions: Opinions, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The experts' weighted outputs, and each one's share in naming."""
    confidence = 2 * over_time((opinions.confidence - USUAL_CONFIDENCE) * opinions.mask, (0.2,) * 5)[..., None]
    naming, timing = ((level + slope * confidence - 30 * ~opinions.present).softmax(-1) for level, slope in weights)
    classes = opinions.raw.shape[2] // 3
    logits, distances = opinions.raw[:, :, :classes], opinions.raw[:, :, classes:]
    return torch.cat([(logits * naming[:, :, None]).sum(-1), (distances * timing[:, :, None]).sum(-1)], -1), naming
