"""A recording's streams on one clock, as a network takes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from halfseen.core.blocks import by_blocks, release
from halfseen.core.recording import Recording
from halfseen.core.timeline import Timeline
from halfseen.nn.batch import Actions, Batch
from halfseen.nn.detector import Shape


@dataclass(frozen=True)
class Steps:
    """`Batch` without its first axis, in NumPy."""

    rgb: np.ndarray
    rgb_seen: np.ndarray
    keypoints: np.ndarray
    confidence: np.ndarray
    pose_lead: np.ndarray

    @classmethod
    def of(cls, recording: Recording, timeline: Timeline, shape: Shape) -> "Steps":
        count = max(1, timeline.count(recording.duration_s))
        features, rgb = recording.features, np.broadcast_to(np.float16(0), (count, shape.rgb_channels))
        rgb_seen = np.full(count, features is not None)
        if features and shape.rgb_channels:
            rgb = timeline.pool(features.values, features.timeline, count)
            if shape.motion_channels:
                rgb_seen &= by_blocks(lambda looks: looks.any(1), rgb[:, : -shape.motion_channels])  # 0 if it is blank
            if features.seen is not None:
                rgb_seen &= timeline.pool(features.seen, features.timeline, count) > 0.5
        joints = len(shape.skeleton.joints) if shape.skeleton else 0
        keypoints = np.broadcast_to(np.float32(0), (count, 1, joints, shape.coordinates))
        confidence, pose_lead = keypoints[..., 0], np.zeros(count, np.float32)
        if recording.poses and shape.skeleton:
            poses = recording.poses.on(timeline, count)
            keypoints, confidence = poses.keypoints, poses.confidence
            if features and features.clarity is not None:
                pose_lead = timeline.pool(recording.poses.clarity(), recording.poses.timeline, count)
                pose_lead = pose_lead - timeline.pool(features.clarity, features.timeline, count)
        return cls(rgb, rgb_seen, keypoints, confidence, pose_lead)

    def __len__(self) -> int:
        return len(self.rgb)

    def __getitem__(self, steps: slice | np.ndarray) -> "Steps":
        release(self.rgb, self.keypoints, self.confidence)  # or a long recording would gather in memory
        return Steps(*(part[steps] for part in vars(self).values()))

    def people(self) -> np.ndarray:
        """The slots in which somebody is ever seen."""
        return np.flatnonzero(self.in_sight().any(0))

    def in_sight(self) -> np.ndarray:
        """Steps x people."""
        return by_blocks(lambda trust: trust.any(2), self.confidence)


@dataclass(frozen=True)
class Example:
    """A labelled stretch. Its first take is the footage as filmed; any others are occluded copies."""

    takes: list[Steps]
    actions: Actions

    def __len__(self) -> int:
        return len(self.takes[0])


def batch_of(samples: Sequence[Sequence[Steps]], device: torch.device, multiple: int = 1) -> Batch:
    """Lay each sample's pieces end to end, leave out empty person slots, and pad the length to a `multiple`."""
    first, lengths = samples[0][0], np.array([sum(map(len, pieces)) for pieces in samples])
    size = len(samples), -(-int(lengths.max()) // multiple) * multiple
    people = max(1, *(len(piece.people()) for pieces in samples for piece in pieces))
    rgb, rgb_seen = torch.zeros(*size, first.rgb.shape[1]), np.zeros(size, bool)
    keypoints = np.zeros((*size, people, *first.keypoints.shape[2:]), np.float32)
    confidence, pose_lead = np.zeros(keypoints.shape[:-1], np.float32), np.zeros(size, np.float32)
    for row, pieces in enumerate(samples):
        start = 0
        for piece in pieces:
            at, slots = np.s_[row, start : start + len(piece)], piece.people()
            rgb[at], rgb_seen[at] = torch.from_numpy(np.require(piece.rgb, requirements=["C", "W"])), piece.rgb_seen
            keypoints[at][:, : len(slots)] = piece.keypoints[:, slots]
            confidence[at][:, : len(slots)] = piece.confidence[:, slots]
            pose_lead[at] = piece.pose_lead
            start += len(piece)
    mask = np.arange(size[1]) < lengths[:, None]
    return Batch(*(torch.as_tensor(x, device=device) for x in (mask, rgb, rgb_seen, keypoints, confidence, pose_lead)))
