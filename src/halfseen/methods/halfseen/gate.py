"""How much say each expert has, at each step."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.methods.halfseen import voting
from halfseen.nn.batch import Actions, Output
from halfseen.nn.body import over_time
from halfseen.nn.layers import masked

USUAL_CONFIDENCE = 0.7
LEAD_WEIGHT = 8.0  # not fitted: footage whose poses come from its own pixels never shows a lead
PULL, FITTING_STEPS = 0.015, 60


class Opinions(NamedTuple):
    raw: Tensor  # batch x steps x head outputs x experts
    present: Tensor  # batch x steps x experts: whether the expert has anything to go by
    confidence: Tensor  # batch x steps, of the pose
    pose_lead: Tensor  # batch x steps
    mask: Tensor


class Gate(nn.Module):
    """A softmax over the experts that are present, with logits that are linear in pose confidence and lead.

    Naming and timing have their own weights. They are fitted on held-out footage: on the footage it learned from,
    the expert that memorises best looks the most reliable, and a gate trained there trusts the wrong one.
    """

    weights: Tensor  # (naming, timing) x (level, slope) x experts
    usual_lead: Tensor  # estimators differ in how sure they say they are

    def __init__(self, experts: int, last_is_pose: bool) -> None:
        super().__init__()
        self.last_is_pose = last_is_pose
        self.register_buffer("weights", self._untuned(experts))
        self.register_buffer("usual_lead", torch.zeros(()))

    def forward(self, opinions: Opinions) -> Output:
        return self._weighed(opinions, self.weights)

    def fit(self, opinions: Opinions, actions: list[Actions]) -> None:
        untuned = self._untuned(self.weights.shape[-1]).to(self.weights)
        weights = untuned.clone().requires_grad_()
        optimiser, targets = torch.optim.Adam([weights], 0.1), voting.targets(actions, self(opinions))
        for _ in range(FITTING_STEPS):
            optimiser.zero_grad()
            loss = voting.loss(self._weighed(opinions, weights), targets)
            (loss.log() + PULL * (weights - untuned).square().sum()).backward()
            optimiser.step()
        self.weights.copy_(weights.detach())

    def _untuned(self, experts: int) -> Tensor:
        weights = torch.zeros(2, 2, experts)
        weights[:, 1, -1] = self.last_is_pose * 0.75
        return weights

    def _weighed(self, opinions: Opinions, weights: Tensor) -> Output:
        signals = torch.stack([opinions.confidence - USUAL_CONFIDENCE, opinions.pose_lead - self.usual_lead], -1)
        confidence, lead = over_time(masked(signals, opinions.mask), (0.2,) * 5).split(1, -1)
        favour = F.pad(self.last_is_pose * LEAD_WEIGHT * lead, (weights.shape[-1] - 1, 0)) - 30 * ~opinions.present
        naming, timing = ((level + 2 * slope * confidence + favour).softmax(-1)[:, :, None] for level, slope in weights)
        classes = opinions.raw.shape[2] // 3
        raw = torch.cat([opinions.raw[:, :, :classes] * naming, opinions.raw[:, :, classes:] * timing], 2).sum(-1)
        return voting.output(raw, opinions.mask, naming[:, :, 0, -1] if self.last_is_pose else None)
