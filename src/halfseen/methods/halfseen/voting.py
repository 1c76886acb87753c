"""Detection by vote: every step names the actions it is inside, and says where each starts and ends.

Every step of an action teaches, not only its centre, which matters with a few dozen labels. Each class has its own
distances, so actions may overlap.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.segments import lengths, tiou
from halfseen.nn.batch import Actions, Candidates, Output
from halfseen.nn.losses import distance_iou

USUAL_STEPS = 12  # a step of an action this long weighs as much as a step of background
LEAST_SCORE = 0.002
ROOT = 3  # support is a mean of cube roots, so that broad agreement outweighs a few loud steps
TIMING_WEIGHT = 2.0


class Targets(NamedTuple):
    inside: Tensor  # batch x steps x classes: the share of the step that the action covers
    offsets: Tensor  # batch x steps x classes x 2
    weights: Tensor  # batch x steps x classes


def head(width: int, classes: int) -> nn.Linear:
    """A logit and two log distances for each class, then two log distances that all classes share."""
    layer = nn.Linear(width, 3 * classes + 2)
    with torch.no_grad():
        layer.weight[classes:], layer.bias[classes:] = 0, 0
        layer.bias[:classes] = -np.log(2 * classes)
    return layer


def output(raw: Tensor, mask: Tensor, gate: Tensor | None = None) -> Output:
    classes = raw.shape[-1] // 3
    logs = raw[..., classes:].unflatten(-1, (-1, 2))
    offsets = (logs[:, :, :-1] + logs[:, :, -1:]).clamp(max=10).exp() * USUAL_STEPS / 2
    steps = torch.arange(raw.shape[1], device=raw.device)
    return Output(raw[..., :classes], offsets, steps, torch.ones_like(steps), mask, gate)


def targets(actions: list[Actions], like: Output) -> Targets:
    inside, weights = np.zeros(like.logits.shape, np.float32), np.ones(like.logits.shape, np.float32)
    offsets = np.zeros(like.offsets.shape, np.float32)
    for sample, labelled in enumerate(actions):
        for index in np.argsort(-lengths(labelled.spans)):  # the shortest is written last, and wins
            (start, end), label = labelled.spans[index], labelled.classes[index]
            steps = np.arange(max(round(start), 0), min(round(end) + 1, inside.shape[1]))
            covered = np.minimum(steps + 0.5, end) - np.maximum(steps - 0.5, start)
            inside[sample, steps, label] += covered.clip(0)
            weights[sample, steps, label] = (USUAL_STEPS / max(end - start, 1)) ** 0.5
            steps = steps[(steps >= start) & (steps <= end)]
            offsets[sample, steps, label] = np.c_[steps - start, end - steps]
    return Targets(*(torch.from_numpy(x).to(like.logits.device) for x in (inside.clip(0, 1), offsets, weights)))


def loss(output: Output, targets: Targets) -> Tensor:
    weights = targets.weights * output.mask[..., None]
    naming = F.binary_cross_entropy_with_logits(output.logits, targets.inside, weights, reduction="sum")
    positive = targets.offsets.any(-1)
    offsets, wanted = output.offsets[positive], targets.offsets[positive]
    # Distance-IoU has no pull on a guess that is a hundred times too short; the log error has.
    timing = distance_iou(offsets, wanted) + 0.25 * (offsets.log1p() - wanted.log1p()).abs().sum(-1)
    return (naming + TIMING_WEIGHT * (timing * weights[positive]).sum()) / output.mask.numel()


def candidates(scores: np.ndarray, spans: np.ndarray, proposing: np.ndarray) -> Candidates:
    """Each locally best step proposes a span, the steps inside refine it, and its score is their mean support."""
    steps, voices = np.arange(len(scores))[:, None], scores ** (1 / ROOT)
    back, on = steps - spans[..., 0], spans[..., 1] - steps
    votes = voices * np.sqrt(np.minimum(back, on) / np.maximum(back, on))
    padded = np.pad(votes, ((1, 1), (0, 0)))
    points, classes = np.nonzero(
        (votes >= padded[:-2]) & (votes > padded[2:]) & (scores > LEAST_SCORE) & proposing[:, None]
    )
    found, support = spans[points, classes], np.zeros(len(points))
    for index, (point, label) in enumerate(zip(points.tolist(), classes.tolist(), strict=True)):
        for _ in range(2):
            start, end = found[index]
            voters = np.s_[max(min(int(start) + 1, point), 0) : max(int(end), point) + 1, label]
            agreement = tiou(found[index], spans[voters])
            weights = voices[voters] * agreement**2 + 1e-12
            found[index] = weights @ spans[voters] / weights.sum()
        support[index] = (voices[voters] @ agreement / len(agreement)) ** ROOT
    return Candidates(found, classes, support)
