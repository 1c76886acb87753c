"""What is known of one recording: its appearance features, its poses, or both."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from halfseen.core.blocks import blocks, by_blocks, joined
from halfseen.core.errors import InputError
from halfseen.core.skeleton import Skeleton
from halfseen.core.timeline import Timeline

FLICKER_S = 0.4
SEEN_CONFIDENCE = 0.3  # a person is seen while the mean confidence of their joints reaches this


@dataclass(frozen=True)
class Features:
    values: np.ndarray = field(repr=False)  # steps x channels
    timeline: Timeline
    extractor: str | None = None  # None for a user's own
    seen: np.ndarray | None = field(default=None, repr=False)  # steps; None if all are
    clarity: np.ndarray | None = field(default=None, repr=False)  # steps: of the people in these very pixels

    @property
    def duration_s(self) -> float:
        return self.timeline.to_seconds(len(self.values))


@dataclass(frozen=True)
class Poses:
    keypoints: np.ndarray = field(repr=False)  # frames x people x joints x 2 (pixels) or 3 (y up)
    confidence: np.ndarray = field(repr=False)  # frames x people x joints; 0 is not seen
    timeline: Timeline
    skeleton: Skeleton
    names: tuple[str, ...] = ()  # of the people, if their file gives any

    def __post_init__(self) -> None:
        shape, joints = self.keypoints.shape, len(self.skeleton.joints)
        if len(shape) != 4 or shape[2] != joints or shape[3] not in (2, 3) or 0 in shape:
            raise InputError(
                f"keypoints have shape {shape}; {self.skeleton.name} needs frames x people x {joints} x 2 or 3"
            )
        if self.confidence.shape != shape[:3]:
            raise InputError(f"confidence has shape {self.confidence.shape}; it must be {shape[:3]}, as keypoints")

    @property
    def duration_s(self) -> float:
        return self.timeline.to_seconds(len(self.keypoints))

    def on(self, timeline: Timeline, steps: int) -> "Poses":
        """These poses on another clock. Joints are pooled by confidence, so an unseen one pulls nothing to zero."""
        confidence = timeline.pool(self.confidence, self.timeline, steps)
        weighted = by_blocks(lambda points, trust: points * trust[..., None], self.keypoints, self.confidence)
        weighted = timeline.pool(weighted, self.timeline, steps)
        keypoints = by_blocks(lambda points, trust: points / np.maximum(trust, 1e-9)[..., None], weighted, confidence)
        return Poses(keypoints, confidence, timeline, self.skeleton)

    def keeping(self, seen: np.ndarray) -> "Poses":
        """Hide the joints where `seen`, which broadcasts against confidence, is false."""
        confidence = by_blocks(np.multiply, self.confidence, np.broadcast_to(seen, self.confidence.shape))
        return replace(self, keypoints=by_blocks(zero_where_unseen, self.keypoints, confidence), confidence=confidence)

    def as_layout(self, skeleton: Skeleton) -> "Poses":
        """By joint name. A joint that this layout has nothing for is unseen."""
        if skeleton == self.skeleton:
            return self
        sources = skeleton.sources_in(self.skeleton)

        def moved(combine: Callable[..., np.ndarray], x: np.ndarray) -> np.ndarray:
            return np.stack([combine(x[:, :, own], 2) if own else np.zeros_like(x[:, :, 0]) for own in sources], 2)

        confidence = by_blocks(partial(moved, np.min), self.confidence)
        keypoints = by_blocks(lambda x, trust: zero_where_unseen(moved(np.mean, x), trust), self.keypoints, confidence)
        return Poses(keypoints, confidence, self.timeline, skeleton)

    def trimmed(self, most_people: int) -> "Poses":
        """The best-seen people, best first, in the frames that have one of them."""
        presence = self.confidence.sum((0, 2))
        people = np.argsort(-presence, kind="stable")[: min(most_people, np.count_nonzero(presence))]
        rows: Any = np.ix_(self.confidence[:, people].any((1, 2)), people)
        return replace(self, keypoints=self.keypoints[rows], confidence=self.confidence[rows])

    def presence(self) -> np.ndarray:
        """Frames x people: the mean confidence of their joints."""
        return by_blocks(lambda trust: trust.mean(2), self.confidence)

    def clarity(self) -> np.ndarray:
        """For each frame, the presence of whoever is seen best. A joint that only flickers counts as seen."""
        reach = round(self.timeline.to_steps(FLICKER_S))

        def of(rows: slice) -> np.ndarray:
            near = self.confidence[np.arange(rows.start - reach, rows.stop + reach).clip(0, len(self.confidence) - 1)]
            shifted = (near[tap : tap + rows.stop - rows.start] for tap in range(2 * reach + 1))
            return np.asarray(reduce(np.maximum, shifted).mean(2).max(1))

        return joined(map(of, blocks(self.confidence)))

    def centres(self) -> np.ndarray:
        """Frames x people x coordinates; NaN where the person is not seen."""

        def of(keypoints: np.ndarray, confidence: np.ndarray) -> np.ndarray:
            total = confidence.sum(2)[..., None]
            return (keypoints * confidence[..., None]).sum(2) / np.where(total > 0, total, np.nan)

        return by_blocks(of, self.keypoints, self.confidence)


def zero_where_unseen(keypoints: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    return np.where(confidence[..., None] > 0, keypoints, 0).astype(np.float32)


class DepthDescriptors(NamedTuple):
    space: np.ndarray
    time: np.ndarray
    change: np.ndarray


@dataclass(frozen=True)
class Recording:
    name: str
    duration_s: float
    features: Features | None = None
    poses: Poses | None = None
    depth: DepthDescriptors | None = field(default=None, repr=False)

    def patched(self, first: int, poses: Poses, features: Features | None) -> "Recording":
        """A copy in which these streams, on the same clocks, stand in from step `first` for as long as they last."""
        assert self.poses
        people = max(poses.confidence.shape[1], self.poses.confidence.shape[1])

        def spliced(old: np.ndarray, new: np.ndarray, width: int) -> np.ndarray:
            parts = (part[rows] for part in (old[:first], new, old[first + len(new) :]) for rows in blocks(part))
            return joined(np.pad(x, [(0, 0), (0, width - x.shape[1])] + [(0, 0)] * (x.ndim - 2)) for x in parts)

        keypoints = spliced(self.poses.keypoints, poses.keypoints, people)
        poses = replace(poses, keypoints=keypoints, confidence=spliced(self.poses.confidence, poses.confidence, people))
        if features and self.features:
            values = spliced(self.features.values, features.values, features.values.shape[1])
            features = replace(features, values=values, clarity=poses.clarity())
        return replace(self, poses=poses, features=features)
