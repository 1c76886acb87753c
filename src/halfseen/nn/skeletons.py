"""Clips' poses as batches of one length, and random changes to those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from halfseen.core.skeleton import Skeleton
from halfseen.nn.classifier import Clip

LEAST_CUT = 0.1  # the share of a clip that training may cut from each end, without warping
PACE_KNOTS = 4
TINY = 1e-6


class PoseBatch(NamedTuple):
    keypoints: Tensor  # clips x frames x people x joints x coordinates; 0 if unseen
    confidence: Tensor  # clips x frames x people x joints

    @classmethod
    def of(
        cls,
        clips: Sequence[Clip],
        frames: int,
        people: int,
        device: torch.device,
        rng: np.random.Generator | None,
        warp: float = 0,
    ) -> "PoseBatch":
        """The middle of each of `frames` equal parts or, given `rng`, any moment of each, in most of the clip.

        With `warp`, the pace varies by that spread, and ends are cut further or drawn out, as people cut unevenly.
        """
        every = [clip.poses for clip in clips if clip.poses]
        keypoints = np.zeros((len(every), frames, people, *every[0].keypoints.shape[2:]), np.float32)
        confidence = np.zeros(keypoints.shape[:-1], np.float32)
        moments = (np.arange(frames) + np.full((len(every), 1), 0.5)) / frames
        if rng:
            knots = np.exp(warp * rng.normal(size=(len(every), PACE_KNOTS)))
            paces = knots @ (1 - np.abs(np.linspace(0, PACE_KNOTS - 1, frames) - np.arange(PACE_KNOTS)[:, None])).clip(
                0
            )
            moments = (paces.cumsum(1) - paces * rng.random(paces.shape)) / paces.sum(1, keepdims=True)
            before, after = rng.uniform(-warp / 3, LEAST_CUT + warp / 4, (2, len(every), 1))
            moments = (before + moments * (1 - before - after)).clip(0, 1 - TINY)
        for row, poses in enumerate(every):
            at = (moments[row] * len(poses.keypoints)).astype(int)
            present = min(people, poses.keypoints.shape[1])
            keypoints[row, :, :present] = poses.keypoints[at, :present]
            confidence[row, :, :present] = poses.confidence[at, :present]
        return cls(torch.from_numpy(keypoints).to(device), torch.from_numpy(confidence).to(device))

    def centred(self) -> "PoseBatch":
        """On each clip's mean joint."""
        weights = self.confidence[..., None]
        mean = (self.keypoints * weights).sum((1, 2, 3), True) / weights.sum((1, 2, 3), True).clamp(min=TINY)
        return PoseBatch((self.keypoints - mean) * (weights > 0), self.confidence)

    def turned(self, yaw_radians: float, pitch_radians: float, shear: float = 0) -> "PoseBatch":
        """Each clip turned at random, by up to these angles if it is 3D, and sheared with this spread."""
        clips = len(self.keypoints)
        coordinates = self.keypoints.shape[-1]
        transform = torch.eye(coordinates) + shear * torch.randn(clips, coordinates, coordinates)
        for axis, most in ((0, yaw_radians), (1, pitch_radians)) if coordinates == 3 else ():
            spin = torch.zeros(clips, 3, 3)
            spin[:, axis, 2] = most * (2 * torch.rand(clips) - 1)
            transform = transform @ torch.matrix_exp(spin - spin.mT)
        with torch.autocast(self.keypoints.device.type, enabled=False):
            moved = self.keypoints.flatten(1, 3) @ transform.to(self.keypoints)
        return PoseBatch(moved.view_as(self.keypoints), self.confidence)

    def mirrored(self, skeleton: Skeleton, chosen: Tensor) -> "PoseBatch":
        """The `chosen` clips from left to right."""
        keypoints, confidence = (part.clone() for part in self)
        keypoints[chosen], confidence[chosen] = (part[chosen][:, :, :, skeleton.opposites] for part in self)
        keypoints[chosen, ..., 0] *= -1
        return PoseBatch(keypoints, confidence)

    def without(self, hidden: np.ndarray) -> "PoseBatch":
        """`hidden` is clips x (1 or frames) x joints."""
        confidence = self.confidence * torch.from_numpy(~hidden[:, :, None]).to(self.confidence.device)
        return PoseBatch(self.keypoints * (confidence > 0)[..., None], confidence)
