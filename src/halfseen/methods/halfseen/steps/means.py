"""Means over time, for a network that takes a recording of any length, or a camera's latest steps."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

REACH = 20  # usual actions each way, over which a stream's level is taken
CONTEXT_STEPS = 64
TINY = 1e-6


def window_sums(x: Tensor, reach: int) -> Tensor:
    """The sum over the steps within `reach` of each, along axis 1."""
    totals = F.pad(x.float().transpose(1, -1), (reach + 1, reach)).cumsum(-1)
    return (totals[..., 2 * reach + 1 :] - totals[..., : -2 * reach - 1]).transpose(1, -1)


def is_near(flags: Tensor, reach: int) -> Tensor:
    """Whether any of the `flags` within `reach` of each step is set."""
    return window_sums(flags, reach) > 0.5


def earlier(x: Tensor) -> Tensor:
    return torch.cat([torch.zeros_like(x[:, :1]), x[:, :-1]], 1)


class Level(nn.Module):
    """A stream's mean around each step, which holds what differs between people, cameras and days.

    It reaches much further than a training window does. So in training, each window ends with CONTEXT_STEPS steps
    drawn from all around it, and the level is their mean.
    """

    def __init__(self, usual_steps: int, prior: float = 0) -> None:
        """It is drawn towards 0, as if by `prior` usual actions, so that a lone action does not cancel itself."""
        super().__init__()
        self.reach = REACH * usual_steps
        self.prior = prior / (2 * REACH)  # as a share of a whole window

    def forward(self, x: Tensor, seen: Tensor) -> Tensor:
        """`seen` broadcasts against `x`."""
        if self.training:
            context = slice(-CONTEXT_STEPS, None)
            total = (x[:, context] * seen[:, context]).sum(1, keepdim=True)
            count = seen[:, context].sum(1, keepdim=True) + self.prior * CONTEXT_STEPS
        else:
            total = window_sums(x * seen, self.reach)
            count = window_sums(seen, self.reach) + self.prior * 2 * self.reach
        return total / count.clamp(min=TINY)
