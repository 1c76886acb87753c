"""Pooling the streams' opinions of each step, and what they should have been."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from halfseen.core.recording import POSE
from halfseen.core.streams import StreamSpec
from halfseen.methods.halfseen.gate import Gate, Opinions
from halfseen.nn.batch import Actions, Output
from halfseen.nn.body import over_time
from halfseen.nn.inputs import InputSpec

BOUNDARY_BLUR = (0.5, 1.0, 0.5)
APPEARANCE_LEVEL = -0.8  # looks change most with the person and the day, which few held-out steps cannot show


def is_appearance(stream: StreamSpec) -> bool:
    """Whether it is an image model's view of the picture."""
    return stream.kind == "embedding" and stream.made_by is not None


class StepGate(Gate):
    """Averages probabilities, not logits, so that experts who disagree give a low score.

    All classes' scores fall together where no stream is familiar. What they leave to 1 is the chance of a pause.
    """

    def __init__(self, spec: InputSpec) -> None:
        self._levels = [APPEARANCE_LEVEL * is_appearance(stream) for stream in spec.streams.values()]
        super().__init__(len(spec.streams), last_is_pose=POSE in spec.streams)

    def _untuned(self, experts: int) -> Tensor:
        weights = super()._untuned(experts)
        weights[:, 0] = torch.tensor(self._levels)
        return weights

    def loss_of_weights(self, opinions: Opinions, actions: list[Actions]) -> Callable[[Tensor], Tensor]:
        named, _ = targets(actions, opinions.mask, opinions.raw.shape[2] - 2)

        def loss(weights: Tensor) -> Tensor:
            probabilities, _ = _pooled(opinions, self._believed(opinions, weights))
            return (named * -(probabilities + 1e-4).log()).sum(-1).mean().log1p()

        return loss

    def weighed(self, opinions: Opinions, weights: Tensor) -> Output:
        shares = self._believed(opinions, weights)
        probabilities, boundaries = _pooled(opinions, shares)
        scores = probabilities[..., :-1] * opinions.present.amax(-1, keepdim=True)
        logits = (scores + 1e-9).log() - (1 - scores).clamp(min=1e-7).log()
        steps = torch.arange(logits.shape[1], device=logits.device)
        offsets = torch.ones_like(logits[..., :1, None]).expand(-1, -1, -1, 2) / 2  # each step speaks for itself
        pose_share = shares[..., -1] if self.last_is_pose else None
        return Output(logits, offsets, steps, torch.ones_like(steps), opinions.mask, pose_share, boundaries)

    def _believed(self, opinions: Opinions, weights: Tensor) -> Tensor:
        """Batch x steps x experts: each one's share."""
        shares = self.shares(opinions._replace(present=opinions.present > 0), weights)[0] * (opinions.present + 1e-6)
        return shares / shares.sum(-1, keepdim=True)


def _pooled(opinions: Opinions, shares: Tensor) -> tuple[Tensor, Tensor]:
    probabilities = (opinions.raw[:, :, :-1].softmax(2) * shares[:, :, None]).sum(-1)
    return probabilities, (opinions.raw[:, :, -1].sigmoid() * shares).sum(-1)


def targets(actions: list[Actions], mask: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """Each step's class, one-hot with the pause last, and how near it is to where an action begins or ends."""
    windows, steps = mask.shape
    labels = np.full((windows, steps), classes)
    begins = np.zeros((windows, steps + 1, 1), np.float32)
    for window, labelled in enumerate(actions):
        for (start, end), label in zip(labelled.spans, labelled.classes, strict=True):
            labels[window, start:end] = label
            begins[window, [start, end]] = 1
    begins[:, 0] = 0
    named = F.one_hot(torch.from_numpy(labels), classes + 1).float()
    blurred = over_time(torch.from_numpy(begins[:, :-1]), BOUNDARY_BLUR).clamp(max=1)
    return named.to(mask.device), blurred.to(mask.device)
