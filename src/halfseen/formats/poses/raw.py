"""Poses as another tool's file gives them, which may not say how fast its frames go or which joints it has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from halfseen.core import limits
from halfseen.core.blocks import by_blocks
from halfseen.core.errors import DamagedError, InputError
from halfseen.core.layouts import layouts_with
from halfseen.core.skeleton import Skeleton, skeleton
from halfseen.core.streams import Poses, zero_where_unseen
from halfseen.core.timeline import Timeline
from halfseen.formats.poses import identities


class Sighting(NamedTuple):
    """One person in one frame."""

    frame: int
    keypoints: np.ndarray  # joints x coordinates
    confidence: np.ndarray
    identity: str | None = None  # as the file's tracker names them

    @classmethod
    def of_triples(cls, frame: int, values: Sequence[float], identity: str | None = None) -> "Sighting":
        triples = np.array(values, np.float32).reshape(-1, 3)
        return cls(frame, triples[:, :2], triples[:, 2], identity)


@dataclass(frozen=True)
class RawPoses:
    keypoints: np.ndarray  # frames x people x joints x coordinates; 0 if unseen
    confidence: np.ndarray
    skeleton: Skeleton | None = None
    fps: float | None = None
    open_ended: bool = False  # the format leaves out the last frames if they have nobody
    counts_video_frames: bool = False  # the format always numbers its frames as the video does
    names: tuple[str, ...] = ()  # of the people, if the file gives any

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
        cls,
        sightings: Sequence[Sighting],
        skeleton: Skeleton | None = None,
        frames: int | None = None,
        named: bool = True,
    ) -> "RawPoses":
        """Without a number of `frames`, the poses end with the last sighting. Identities are names if `named`."""
        if not sightings:
            raise DamagedError("nobody is in it; estimate the poses again")
        at, points, trust, who = zip(*sightings, strict=True)
        frame = np.array(at, np.int64)
        if frame.min() < 0:
            raise InputError(f"it has a frame numbered {frame.min()}; count from 0")
        count = max(frames or 0, int(frame.max()) + 1)
        check_size(count, np.unique(frame, return_counts=True)[1].max(), len(points[0]))
        seen = cls.of(np.array(points, np.float32)[:, None], np.array(trust, np.float32)[:, None], skeleton)
        slots, names = identities.linked(frame, seen.keypoints[:, 0], seen.confidence[:, 0], who, named)
        check_size(count, slots.max() + 1, len(points[0]))
        keypoints = np.zeros((count, slots.max() + 1, *seen.keypoints.shape[2:]), np.float32)
        confidence = np.zeros(keypoints.shape[:3], np.float32)
        keypoints[frame, slots] = seen.keypoints[:, 0]
        confidence[frame, slots] = seen.confidence[:, 0]
        return cls(keypoints, confidence, skeleton, open_ended=frames is None, names=names)

    def with_names(self, names: Sequence[str]) -> "RawPoses":
        people = self.keypoints.shape[1]
        if len(names) != people or len(set(names)) != people:
            raise InputError(f"its names are {list(names)}; give each of its {people} people a name of their own")
        return replace(self, names=tuple(names))

    def completed(self, fps: float | None, layout: str | None) -> Poses:
        """`fps` and `layout` count only where the file has none."""
        joints = self.keypoints.shape[2]
        rate_hz = self.fps if self.fps is not None else fps
        named = self.skeleton or (skeleton(layout) if layout else None)
        faults = []
        if not named:
            fitting = " or ".join(layouts_with(joints)) or "none that we know; save the joints' names with them"
            faults.append(f"it does not name its {joints} joints; give --layout ({fitting})")
        if rate_hz is None:
            faults.append("it does not state its frame rate; give the video too, --pose-fps or --fps")
        elif not 0.001 <= rate_hz <= 10_000:
            faults.append(f"fps is {rate_hz:g}; give the frames a second")
        if faults or not named or not rate_hz:
            raise InputError(*faults)
        limits.SECONDS.check(len(self.keypoints) / rate_hz)
        return Poses(self.keypoints, self.confidence, Timeline(rate_hz), named, self.names)


def name_of(identity: Any) -> str:
    """A tracker's number as a name: 3, 3.0 and [[3.0]] are all "3"."""
    return " ".join(str(part).removesuffix(".0") for part in np.ravel(identity).tolist())


def check_size(frames: int, people: int, joints: int) -> None:
    limits.FRAMES.check(frames)
    limits.PEOPLE.check(people)
    limits.JOINTS.check(joints)
    limits.ARRAY_BYTES.check(16.0 * frames * people * joints)


def _cleaned_confidence(keypoints: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    keypoints = keypoints.astype(np.float32)
    confidence = confidence.astype(np.float32)
    confidence[~((np.abs(keypoints) < 1e12).all(-1) & keypoints.any(-1) & (confidence > 0))] = 0
    if confidence.max() > 20:  # heatmap peaks can overshoot 1, but these are percentages
        raise InputError(f"confidence reaches {confidence.max():g}; scale it to run from 0 to 1")
    return confidence.clip(0, 1, out=confidence)
