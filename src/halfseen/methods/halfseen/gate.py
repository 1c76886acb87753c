"""How much say each expert has, at each step."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.methods.halfseen import voting
from halfseen.methods.halfseen.weighing import fitted_weights
from halfseen.nn.batch import Actions, Output
from halfseen.nn.body import over_time
from halfseen.nn.layers import masked

USUAL_CONFIDENCE = 0.7
LEAD_WEIGHT = 8.0  # not fitted: footage whose poses come from its own pixels never shows a lead
PULL = 0.015
FITTING_STEPS = 60
ABSENT_LOGIT = -30.0


class Opinions(NamedTuple):
    raw: Tensor  # batch x steps x head outputs x experts
    present: Tensor  # batch x steps x experts: whether the expert has anything to go by
    confidence: Tensor  # batch x steps, of the pose
    pose_lead: Tensor  # batch x steps
    mask: Tensor


class Gate(nn.Module):
    """A softmax over the experts that are present, with logits that are linear in pose confidence and lead.

    Naming and timing have their own weights.
    """

    weights: Tensor  # (naming, timing) x (level, slope) x experts
    usual_lead: Tensor  # estimators differ in how sure they say they are

    def __init__(self, experts: int, last_is_pose: bool) -> None:
        super().__init__()
        self.last_is_pose = last_is_pose
        self.register_buffer("weights", self._untuned(experts))
        self.register_buffer("usual_lead", torch.zeros(()))

    def forward(self, opinions: Opinions) -> Output:
        return self.weighed(opinions, self.weights)

    def fit(self, opinions: Opinions, actions: list[Actions], pull: float = PULL) -> None:
        untuned = self._untuned(self.weights.shape[-1]).to(self.weights)
        self.weights.copy_(fitted_weights(untuned, self.loss_of_weights(opinions, actions), pull, FITTING_STEPS))

    def loss_of_weights(self, opinions: Opinions, actions: list[Actions]) -> Callable[[Tensor], Tensor]:
        targets = voting.targets(actions, self(opinions))
        return lambda weights: voting.loss(self.weighed(opinions, weights), targets).log()

    def _untuned(self, experts: int) -> Tensor:
        weights = torch.zeros(2, 2, experts)
        if self.last_is_pose:
            weights[:, 1, -1] = 0.75
        return weights

    def shares(self, opinions: Opinions, weights: Tensor) -> Tensor:
        """(naming, timing) x batch x steps x experts."""
        confidence = _smoothed(opinions.confidence - USUAL_CONFIDENCE, opinions.mask)  # batch x steps x 1
        favour = torch.where(opinions.present, 0.0, ABSENT_LOGIT)  # batch x steps x experts
        if self.last_is_pose:
            lead = opinions.pose_lead - self.usual_lead
            lead = _smoothed(lead.masked_fill(lead.isnan(), 0), opinions.mask)
            favour = favour + F.pad(LEAD_WEIGHT * lead, (weights.shape[-1] - 1, 0))
        levels = weights[:, 0, None, None]
        slopes = weights[:, 1, None, None]
        return (levels + 2 * slopes * confidence + favour).softmax(-1)

    def weighed(self, opinions: Opinions, weights: Tensor) -> Output:
        naming, timing = self.shares(opinions, weights)
        classes = opinions.raw.shape[2] // 3
        logits = (opinions.raw[:, :, :classes] * naming[:, :, None]).sum(-1)
        distances = (opinions.raw[:, :, classes:] * timing[:, :, None]).sum(-1)
        pose_share = naming[..., -1] if self.last_is_pose else None
        return voting.output(torch.cat([logits, distances], -1), opinions.mask, pose_share)


def _smoothed(signal: Tensor, mask: Tensor) -> Tensor:
    return over_time(masked(signal[..., None], mask), (0.2,) * 5)
