"""The labelled order and durations, and the best sequence of steps given them (a hidden semi-Markov model).

What either can cost a step is bounded, and is less than a clearly seen step earns: a step that is skipped, repeated
or slow is what the user is looking for.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor, nn

from halfseen.core.segments import lengths
from halfseen.nn.batch import Actions

# Costs are in nats. The evidence of a step of the usual length counts as this many independent looks at it.
LOOKS = 8.0
MOST_ORDER_COST = 3.0
REPEAT_COST = 2.0
MOST_SLOW_COST = 3.0
BRIEF_WEIGHT = 2.5
MOST_BRIEF_COST = 20.0  # more than any order costs, or a skipped step would be put back as a brief one
PAUSE_COST = 4.0  # to begin one, and again to end it
BOUNDARY_WEIGHT = 2.0
BOUNDARY_STEPS = 2  # over which the chance of one boundary is spread
LEAST_PROBABILITY = 1e-3
PRIOR_LOG_SPREAD = 0.6  # of durations, with the weight of
PRIOR_STEPS = 3  # so many labelled steps
LONGEST_JUDGED = 6  # usual steps; anything longer costs the same
SHORTEST_PAUSE = 0.5  # likewise


def first_steps(times: np.ndarray) -> np.ndarray:
    """The first step at or after each of the `times`, which may have been rounded in their file."""
    return np.asarray(np.ceil(times - 0.25), int)


class Order(nn.Module):
    follows: Tensor  # classes x classes: how often the second came straight after the first
    log_length: Tensor  # classes: the mean, in steps
    log_spread: Tensor
    lead: Tensor  # of a boundary, before the first step after it: 0 if labels fall on steps, and a half if anywhere

    def __init__(self, classes: int, usual_steps: float) -> None:
        super().__init__()
        self.usual_steps = usual_steps
        self.register_buffer("follows", torch.zeros(classes, classes))
        self.register_buffer("log_length", torch.zeros(classes))
        self.register_buffer("log_spread", torch.ones(classes))
        self.register_buffer("lead", torch.zeros(()))

    def observe(self, labelled: Sequence[Actions]) -> None:
        """Learn from the actions of each `labelled` part of a track."""
        follows = np.zeros(self.follows.shape)
        for actions in labelled:
            sequence = actions.classes[np.argsort(actions.spans[:, 0], kind="stable")]
            np.add.at(follows, (sequence[:-1], sequence[1:]), 1)
        self.follows.copy_(torch.from_numpy(follows))
        classes = np.concatenate([actions.classes for actions in labelled])
        spans = np.concatenate([actions.spans for actions in labelled])
        self.lead.fill_(np.mean(first_steps(spans) - spans))
        logs = np.log(lengths(spans).clip(1))
        for label in range(len(follows)):
            own = logs[classes == label] if label in classes else logs
            squares = len(own) * own.var() + PRIOR_STEPS * PRIOR_LOG_SPREAD**2
            self.log_length[label] = own.mean()
            self.log_spread[label] = np.sqrt(squares / (len(own) - 1 + PRIOR_STEPS))

    def decode(self, probabilities: np.ndarray, boundaries: np.ndarray) -> Actions:
        """The best sequence, in time and memory that are linear in its length.

        Args:
            probabilities: Steps x classes. What they leave to 1 is the chance of a pause.
            boundaries: For each step, the chance that an action begins with it.

        Returns:
            Spans from each action's first step to the step after its last.
        """
        with_pause = np.c_[probabilities, 1 - probabilities.sum(1)].astype(float)
        evidence = np.log(with_pause.clip(0) + LEAST_PROBABILITY) * LOOKS / max(self.usual_steps, LOOKS)
        chances = boundaries.astype(float).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        usual_chance = min(BOUNDARY_STEPS / self.usual_steps, 0.5)
        begins = BOUNDARY_WEIGHT * (logit(chances) - logit(usual_chance))
        found = _best_path(evidence, begins, self._order_costs(), self._duration_costs())
        named = found.classes < len(self.follows)
        return Actions(found.spans[named], found.classes[named])

    def _order_costs(self) -> np.ndarray:
        """From each class to each, with the pause last. The fewer the labels, the less a new order costs."""
        counts = self.follows.cpu().numpy().astype(float) + 1 / len(self.follows)
        costs = np.minimum(-np.log(counts / counts.sum(1, keepdims=True)), MOST_ORDER_COST)
        np.fill_diagonal(costs, REPEAT_COST)
        costs = np.pad(costs, (0, 1), constant_values=PAUSE_COST)
        costs[-1, -1] = np.inf
        return costs

    def _duration_costs(self) -> np.ndarray:
        """Lengths from 1 x classes, with the pause last."""
        steps = np.arange(1, LONGEST_JUDGED * self.usual_steps + 2)[:, None]
        spreads = (np.log(steps) - self.log_length.cpu().numpy()) / self.log_spread.cpu().numpy()
        costs = spreads**2 / 2
        costs = np.where(spreads < 0, (BRIEF_WEIGHT * costs).clip(max=MOST_BRIEF_COST), costs.clip(max=MOST_SLOW_COST))
        return np.c_[costs, MOST_BRIEF_COST * (steps < SHORTEST_PAUSE * self.usual_steps)]


def _best_path(evidence: np.ndarray, begins: np.ndarray, order: np.ndarray, durations: np.ndarray) -> Actions:
    """Viterbi's algorithm over whole actions."""
    steps, states = evidence.shape
    longest = len(durations)
    every = np.arange(states)
    totals = np.pad(evidence.cumsum(0), ((1, 0), (0, 0)))
    # Row `longest + t`: the best score with an action beginning at t, less the evidence for its class before t.
    opened = np.full((longest + steps, states), -np.inf)
    opened[longest] = 0
    previous = np.zeros((steps, states), np.int32)
    starts = np.zeros((steps + 1, states), np.int32)  # of the best action that ends there
    old = np.full(states, -np.inf)  # the best of those that have become too long to judge, with that cost
    old_starts = np.zeros(states, np.int32)
    for end in range(1, steps + 1):
        options = opened[end : end + longest] - durations[::-1]
        is_better = options[0] > old
        old = np.where(is_better, options[0], old)
        old_starts[is_better] = end - longest
        options[0] = old
        best = options.argmax(0)
        starts[end] = np.where(best > 0, end - longest + best, old_starts)
        closed = options[best, every] + totals[end]
        if end < steps:
            changes = closed[:, None] - order
            previous[end] = changes.argmax(0)
            opened[longest + end] = changes[previous[end], every] + begins[end] - totals[end]
    path = []
    end = steps
    state = closed.argmax()
    while end:
        start = starts[end, state]
        path.append((start, end, state))
        end = start
        state = previous[start, state]
    table = np.array(path[::-1])
    return Actions(table[:, :2], table[:, 2])
