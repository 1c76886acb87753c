"""Whether a stream is like anything in the labelled steps. A network names whatever it is shown, and confidently."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from halfseen.methods.halfseen.steps.means import TINY, earlier, is_near, window_sums

USUAL_QUANTILE = 0.99
# Distances from the labelled steps' mean, as multiples of that quantile of their own.
DOUBTFUL = 1.3
STRANGE = 2.1
STILL = 0.5  # of the movement in the stillest labelled window


class Familiarity(nn.Module):
    """Judges standardised values over windows of two usual actions: how far off they lie, and how much they move."""

    usual_distance: Tensor
    least_movement: Tensor

    def __init__(self, usual_steps: int) -> None:
        super().__init__()
        self.reach = usual_steps
        # Until it has observed, everything is familiar.
        self.register_buffer("usual_distance", torch.tensor(1 / TINY))
        self.register_buffer("least_movement", torch.zeros(()))

    def observe(self, runs: Sequence[tuple[Tensor, Tensor]]) -> None:
        """Each of the `runs` is batch x steps x channels, and the steps at which it is both seen and labelled."""
        distances = torch.cat([self._distance(x, seen)[seen] for x, seen in runs])
        movements = torch.cat([self._movement(x, seen)[seen] for x, seen in runs])
        if len(distances):
            self.usual_distance.copy_(distances.quantile(USUAL_QUANTILE).clamp(min=TINY))
            self.least_movement.copy_(movements.min().nan_to_num(posinf=0))

    def forward(self, x: Tensor, seen: Tensor) -> Tensor:
        """Batch x steps: from 1 where the stream is like the labelled steps, to 0 where it is strange or at rest."""
        distance = self._distance(x, seen) / self.usual_distance
        is_at_rest = is_near(self._movement(x, seen) < STILL * self.least_movement, self.reach)
        return ((STRANGE - distance) / (STRANGE - DOUBTFUL)).clamp(0, 1) * ~is_at_rest

    def is_strange(self, x: Tensor, seen: Tensor) -> Tensor:
        return self._distance(x, seen) >= STRANGE * self.usual_distance

    def _distance(self, x: Tensor, seen: Tensor) -> Tensor:
        total = window_sums(x.square().mean(-1).sqrt() * seen, self.reach)
        return total / window_sums(seen, self.reach).clamp(min=1)

    def _movement(self, x: Tensor, seen: Tensor) -> Tensor:
        """Infinite where too little of the window is seen to tell."""
        seen_twice = seen & earlier(seen)
        total = window_sums((x - earlier(x)).square().mean(-1).sqrt() * seen_twice, self.reach)
        count = window_sums(seen_twice, self.reach)
        return torch.where(count > 1.5 * self.reach, total / count, torch.inf)
