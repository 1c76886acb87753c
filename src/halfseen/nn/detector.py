"""What every detector offers to training and prediction."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from halfseen.core.skeleton import Skeleton
from halfseen.nn.batch import Actions, Batch, Candidates
from halfseen.nn.body import BodyFrame, clearest_person
from halfseen.nn.layers import Standardise


@dataclass(frozen=True)
class Shape:
    """What the data decide about a network."""

    classes: int
    rgb_channels: int = 0
    skeleton: Skeleton | None = None
    coordinates: int = 2
    people: int = 1
    longest_steps: float = 64  # the longest labelled action
    motion_channels: int = 0  # the last of the RGB channels, where they are known to be our grid of motion
    depth: bool = False

    @property
    def pose_channels(self) -> int:
        return len(self.skeleton.joints) * self.coordinates if self.skeleton else 0


class Detector(nn.Module):
    soft_nms_sigma = 0.5
    needs_rgb = True  # whether a model that learned from RGB is lost without it
    bf16 = False  # whether its matrices are large enough to gain from it
    window_steps = 2304  # the most that it takes of a long recording at once
    reach_steps: int  # context to give each side of a window, a multiple of its coarsest stride

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.standardise = Standardise(shape.rgb_channels)
        if shape.skeleton:
            self.body_frame = BodyFrame(shape.skeleton)

    @property
    def device(self) -> torch.device:
        return self.standardise.mean.device

    def observe(self, batch: Batch) -> None:
        """Take the statistics of the inputs from a sample of the training recordings."""
        self.standardise.observe(batch.rgb[batch.rgb_seen])
        if self.shape.skeleton:
            self.body_frame.observe(batch.keypoints, batch.confidence)

    def rgb(self, batch: Batch) -> Tensor:
        return self.standardise(batch.rgb).mul_(batch.rgb_seen[..., None])

    def one_person(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return clearest_person(self.body_frame(batch.keypoints, batch.confidence).joints, batch.confidence)

    def attention(self, batch: Batch) -> Tensor | None:
        """Batch x steps: the attention that each step's pose receives, where the method has such a thing."""
        return None

    def loss(self, batch: Batch, actions: list[Actions]) -> Tensor:
        raise NotImplementedError

    def candidates(self, scores: np.ndarray, spans: np.ndarray, proposing: np.ndarray) -> Candidates:
        """Actions, before suppression, from a window's points x classes scores and spans. Only some points propose."""
        raise NotImplementedError
