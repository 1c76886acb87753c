"""What goes into a detector, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from torch import Tensor

Array = TypeVar("Array", np.ndarray, Tensor)


@dataclass(frozen=True)
class Actions:
    spans: np.ndarray  # actions x (start, end), in steps
    classes: np.ndarray


@dataclass(frozen=True)
class Candidates(Actions):
    scores: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Candidates":
        return Candidates(self.spans[rows], self.classes[rows], self.scores[rows])


class Signal(NamedTuple, Generic[Array]):
    """One stream. In a batch, each part has one more axis in front."""

    values: Array  # steps x channels, or for poses, steps x people x joints x coordinates
    confidence: Array  # steps, or for poses, steps x people x joints; 0 is not seen


@dataclass(frozen=True)
class Batch:
    mask: Tensor  # batch x steps; false in padding
    streams: Mapping[str, Signal[Tensor]]
    pose_lead: Tensor  # batch x steps: how much clearer the poses are than the people in the pixels; NaN if unknown


@dataclass(frozen=True)
class Output:
    """Predictions at points in time. A pyramid's levels lie end to end."""

    logits: Tensor  # batch x points x classes
    offsets: Tensor  # batch x points x (1 or classes) x 2: steps back to the start and on to the end
    steps: Tensor  # points: where each one is
    strides: Tensor  # points
    mask: Tensor  # batch x points
    gate: Tensor | None = None  # batch x steps: the weight given to pose, from 0 to 1
    boundaries: Tensor | None = None  # batch x steps, from a Segmenter: the chance that an action begins there
