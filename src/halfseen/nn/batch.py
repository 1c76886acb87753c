"""What goes into a detector, and what comes out."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor


@dataclass(frozen=True)
class Actions:
    spans: np.ndarray  # actions x (start, end), in steps
    classes: np.ndarray


@dataclass(frozen=True)
class Candidates(Actions):
    scores: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Candidates":
        return Candidates(self.spans[rows], self.classes[rows], self.scores[rows])


@dataclass(frozen=True)
class Batch:
    """A stream that the model does not use has no channels, or no people."""

    mask: Tensor  # batch x steps; false in padding
    rgb: Tensor  # batch x steps x channels
    rgb_seen: Tensor  # batch x steps
    keypoints: Tensor  # batch x steps x people x joints x coordinates
    confidence: Tensor  # batch x steps x people x joints
    pose_lead: Tensor  # batch x steps: how much clearer the poses are than the people in the pixels; 0 if unknown


@dataclass(frozen=True)
class Output:
    """Predictions at points in time. A pyramid's levels lie end to end."""

    logits: Tensor  # batch x points x classes
    offsets: Tensor  # batch x points x (1 or classes) x 2: steps back to the start and on to the end
    steps: Tensor  # points: where each one is
    strides: Tensor  # points
    mask: Tensor  # batch x points
    gate: Tensor | None = None  # batch x steps: the weight given to pose, from 0 to 1
