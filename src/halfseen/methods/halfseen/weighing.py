"""Weighing experts, for clips and detection alike.

The weights are fitted on validation data. On the data that it learned from, the expert that memorises best looks the
most reliable.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from halfseen.nn.loop import Trainer
from halfseen.progress import progress


def train_and_weigh(
    trainer: Trainer[Any],
    train_loss: Callable[[], Tensor],
    share: float,
    weigh: Callable[[], None],
    whole_loss: Callable[[], Tensor],
) -> None:
    """Learn by `train_loss` for that `share` of the updates, `weigh` the experts, and go on by `whole_loss`.

    Labels are too few to waste: once the validation data have set the weights, they are learned too.
    """
    updates = trainer.recipe.updates
    with progress("Training", updates) as advance:
        if trainer.run(train_loss, round(share * updates), advance):
            weigh()
        trainer.run(whole_loss, updates, advance)


def fitted_weights(prior: Tensor, loss: Callable[[Tensor], Tensor], pull: Tensor | float, steps: int) -> Tensor:
    """The weights with the least `loss`, after so many `steps`. `pull` keeps a few examples from moving them far."""
    weights = prior.clone().requires_grad_()
    optimiser = torch.optim.Adam([weights], 0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        (loss(weights) + (pull * (weights - prior).square()).sum()).backward()
        optimiser.step()
    return weights.detach()
