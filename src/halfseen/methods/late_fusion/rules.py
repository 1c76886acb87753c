"""The paper's four ways to join two experts' class probabilities."""

from typing import Literal, get_args

import torch
from torch import Tensor, nn
from torch.nn import functional as F

RuleName = Literal["mean", "log-mean", "linear", "log-linear"]
RULES: tuple[RuleName, ...] = get_args(RuleName)
EPSILON = 1e-8
UPDATES = 760  # the paper's 20 epochs of 9537 clips
BATCH_SIZE = 256


class Rule(nn.Module):
    """From two tables of clips x classes probabilities to logits."""

    def __init__(self, name: RuleName, classes: int) -> None:
        super().__init__()
        self.logs = name.startswith("log")
        self.head = nn.Linear(2 * classes, classes) if name.endswith("linear") else None

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        both = torch.stack([first, second], 1)
        both = (both + EPSILON).log() if self.logs else both
        if self.head:
            return self.head(both.flatten(1))
        return both.mean(1) if self.logs else (both.mean(1) + EPSILON).log()

    def fit(self, first: Tensor, second: Tensor, classes: Tensor) -> "Rule":
        """On clips that the experts did not learn from."""
        if self.head:
            optimiser = torch.optim.Adam(self.parameters(), 1e-3, weight_decay=1e-4, fused=True)
            for _ in range(UPDATES):
                rows = torch.randperm(len(classes))[:BATCH_SIZE]
                optimiser.zero_grad()
                F.cross_entropy(self(first[rows], second[rows]), classes[rows]).backward()
                optimiser.step()
        return self
