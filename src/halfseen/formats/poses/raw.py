"""Poses as another tool's file gives them, which may not say how fast its frames go or which joints it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from halfseen.core import limits
from halfseen.core.blocks import by_blocks
from halfseen.core.errors import DamagedError, InputError
from halfseen.core.layouts import layouts_with
from halfseen.core.recording import Poses, zero_where_unseen
from halfseen.core.skeleton import Skeleton, skeleton
from halfseen.core.timeline import Timeline
from halfseen.formats.poses import identities


class Sighting(NamedTuple):
    """One person in one frame."""

    frame: int
    keypoints: np.ndarray  # joints x coordinates
    confidence: np.ndarray
    identity: object = None

    @classmethod
    def of_triples(cls, frame: int, values: Sequence[float], identity: object = None) -> "Sighting":
        triples = np.array(values, np.float32).reshape(-1, 3)
        return cls(frame, triples[:, :2], triples[:, 2], identity)


@dataclass(frozen=True)
class RawPoses:
    keypoints: np.ndarray  # frames x people x joints x coordinates; 0 if unseen
    confidence: np.ndarray
    skeleton: Skeleton | None = None
    fps: float | None = None
    open_ended: bool = False  # the format leaves out the last frames if they have nobody

    @classmethod
    def of(
        cls, keypoints: np.ndarray, confidence: np.ndarray | None, skeleton: Skeleton | None, fps: float | None = None
    ) -> "RawPoses":
        shape = keypoints.shape
        if len(shape) != 4 or shape[3] not in (2, 3):
            raise InputError(f"keypoints have shape {shape}; they must be frames x people x joints x 2 or 3")
        if 0 in shape:
            raise DamagedError("it has no frames or no people; estimate the poses again")
        check_size(*shape[:3])
        if confidence is not None and confidence.shape != shape[:3]:
            raise InputError(f"confidence has shape {confidence.shape}; it must be {shape[:3]}, as keypoints")
        confidence = np.broadcast_to(np.float32(1), shape[:3]) if confidence is None else confidence
        with np.errstate(over="ignore"):
            confidence = by_blocks(_cleaned_confidence, keypoints, confidence)
            return cls(by_blocks(zero_where_unseen, keypoints, confidence), confidence, skeleton, fps)

    @classmethod
    def of_sightings(
        cls, sightings: Sequence[Sighting], skeleton: Skeleton | None = None, frames: int | None = None
    ) -> "RawPoses":
        """Without a number of `frames`, the poses end with the last sighting."""
        if not sightings:
            raise DamagedError("nobody is in it; estimate the poses again")
        at, points, trust, named = zip(*sightings, strict=True)
        frame = np.array(at, np.int64)
        if frame.min() < 0:
            raise InputError(f"it has a frame numbered {frame.min()}; count from 0")
        count = max(frames or 0, int(frame.max()) + 1)
        check_size(count, np.unique(frame, return_counts=True)[1].max(), len(points[0]))
        seen = cls.of(np.array(points, np.float32)[:, None], np.array(trust, np.float32)[:, None], skeleton)
        slots = identities.slots(frame, seen.keypoints[:, 0], seen.confidence[:, 0], named)
        check_size(count, slots.max() + 1, len(points[0]))
        keypoints = np.zeros((count, slots.max() + 1, *seen.keypoints.shape[2:]), np.float32)
        confidence = np.zeros(keypoints.shape[:3], np.float32)
        keypoints[frame, slots], confidence[frame, slots] = seen.keypoints[:, 0], seen.confidence[:, 0]
        return cls(keypoints, confidence, skeleton, open_ended=frames is None)

    def completed(self, fps: float | None, layout: str | None) -> Poses:
        """`fps` and `layout` count only where the file has none."""
        joints, rate_hz = self.keypoints.shape[2], self.fps if self.fps is not None else fps
        named, faults = self.skeleton or (skeleton(layout) if layout else None), []
        if not named:
            fitting = " or ".join(layouts_with(joints)) or "none that we know; save the joints' names with them"
            faults.append(f"it does not name its {joints} joints; give --layout ({fitting})")
        if rate_hz is None:
            faults.append("it does not state its frame rate; give the video too, or --fps")
        elif not 0.001 <= rate_hz <= 10_000:
            faults.append(f"fps is {rate_hz:g}; give the frames a second")
        if faults or not named or not rate_hz:
            raise InputError(*faults)
        limits.SECONDS.check(len(self.keypoints) / rate_hz)
        return Poses(self.keypoints, self.confidence, Timeline(rate_hz), named)


def check_size(frames: int, people: int, joints: int) -> None:
    limits.FRAMES.check(frames)
    limits.PEOPLE.check(people)
    limits.JOINTS.check(joints)
    limits.ARRAY_BYTES.check(16.0 * frames * people * joints)


def _cleaned_confidence(keypoints: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    keypoints, confidence = keypoints.astype(np.float32), confidence.astype(np.float32)
    confidence[~((np.abs(keypoints) < 1e12).all(-1) & keypoints.any(-1) & (confidence > 0))] = 0
    if confidence.max() > 20:  # heatmap peaks can overshoot 1, but these are percentages
        raise InputError(f"confidence reaches {confidence.max():g}; scale it to run from 0 to 1")
    return confidence.clip(0, 1, out=confidence)
