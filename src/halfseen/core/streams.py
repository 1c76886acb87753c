"""Streams: values over time, with a confidence, a clock and the identity of what made them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, Literal

import numpy as np

from halfseen.core.blocks import blocks, by_blocks, joined
from halfseen.core.errors import InputError
from halfseen.core.skeleton import Skeleton
from halfseen.core.timeline import Timeline

FLICKER_S = 0.4
SEEN_CONFIDENCE = 0.3  # a person is seen while the mean confidence of their joints reaches this
PEOPLED_SHARE = 0.15  # of the actions' time with somebody seen, under which a scene is one of tools or hands

Kind = Literal["pose", "embedding", "grid", "signal", "descriptor"]


@dataclass(frozen=True)
class StreamSpec:
    """What a stream is, apart from its values. A network chooses its encoder by `kind`.

    | Kind       | Shape of a step            | Such as                                         |
    | pose       | joints x coordinates       | Any number of people's bodies                   |
    | embedding  | tokens x width, or a width | An image model's output, or a user's features   |
    | grid       | down x across x channels   | Magnitudes in the cells of a close-up           |
    | signal     | channels                   | Sensor readings                                 |
    | descriptor | channels                   | One step that sums up a whole clip              |
    """

    modality: str  # the word for it in --streams
    kind: Kind
    shape: tuple[int, ...]
    rate_hz: float
    made_by: str | None = None  # None for a user's own. Any change to an extractor's output needs a new name.
    skeleton: Skeleton | None = None

    @property
    def channels(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Features:
    """A stream of any kind but pose."""

    values: np.ndarray = field(repr=False)  # steps x the spec's shape
    timeline: Timeline
    extractor: str | None = None  # None for a user's own
    confidence: np.ndarray | None = field(default=None, repr=False)  # steps; 0 is not seen, and None is all seen
    clarity: np.ndarray | None = field(default=None, repr=False)  # steps: of the people in these very pixels
    modality: str = "rgb"
    kind: Kind = "embedding"

    @classmethod
    def of(cls, spec: StreamSpec, values: np.ndarray, confidence: np.ndarray | None = None) -> "Features":
        """A stream like `spec`, from `values` that are flat or in its shape."""
        values = values.reshape(len(values), *spec.shape)
        return cls(values, Timeline(spec.rate_hz), spec.made_by, confidence, modality=spec.modality, kind=spec.kind)

    @property
    def spec(self) -> StreamSpec:
        return StreamSpec(self.modality, self.kind, self.values.shape[1:], self.timeline.rate_hz, self.extractor)

    @property
    def flat(self) -> np.ndarray:
        """Steps x channels."""
        return self.values.reshape(len(self.values), -1)

    @property
    def duration_s(self) -> float:
        return self.timeline.to_seconds(len(self.values))

    def keeping(self, seen: np.ndarray) -> "Features":
        """Hide the steps where `seen` is false."""
        return replace(self, confidence=seen if self.confidence is None else self.confidence * seen)


@dataclass(frozen=True)
class Poses:
    keypoints: np.ndarray = field(repr=False)  # frames x people x joints x 2 (pixels) or 3 (y up)
    confidence: np.ndarray = field(repr=False)  # frames x people x joints; 0 is not seen
    timeline: Timeline
    skeleton: Skeleton
    names: tuple[str, ...] = ()  # of the people, if their file gives any

    def __post_init__(self) -> None:
        shape = self.keypoints.shape
        joints = len(self.skeleton.joints)
        if len(shape) != 4 or shape[2] != joints or shape[3] not in (2, 3) or 0 in shape:
            raise InputError(
                f"keypoints have shape {shape}; {self.skeleton.name} needs frames x people x {joints} x 2 or 3"
            )
        if self.confidence.shape != shape[:3]:
            raise InputError(f"confidence has shape {self.confidence.shape}; it must be {shape[:3]}, as keypoints")

    @property
    def values(self) -> np.ndarray:
        return self.keypoints

    @property
    def spec(self) -> StreamSpec:
        return StreamSpec("pose", "pose", self.keypoints.shape[2:], self.timeline.rate_hz, skeleton=self.skeleton)

    @property
    def duration_s(self) -> float:
        return self.timeline.to_seconds(len(self.keypoints))

    def of_person(self, slot: int, frames: slice) -> "Poses":
        """The poses in one `slot` of the people's axis, during these `frames`."""
        part = np.s_[frames, slot : slot + 1]
        return Poses(self.keypoints[part], self.confidence[part], self.timeline, self.skeleton)

    def on(self, timeline: Timeline, steps: int) -> "Poses":
        """These poses on another clock. Joints are pooled by confidence, so an unseen one pulls nothing to zero."""
        confidence = timeline.pool(self.confidence, self.timeline, steps)
        weighted = by_blocks(lambda points, trust: points * trust[..., None], self.keypoints, self.confidence)
        weighted = timeline.pool(weighted, self.timeline, steps)
        keypoints = by_blocks(lambda points, trust: points / np.maximum(trust, 1e-9)[..., None], weighted, confidence)
        return replace(self, keypoints=keypoints, confidence=confidence, timeline=timeline)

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
        return replace(self, keypoints=keypoints, confidence=confidence, skeleton=skeleton)

    def trimmed(self, most_people: int) -> "Poses":
        """The best-seen people, best first, in the frames that have one of them."""
        presence = self.confidence.sum((0, 2))
        people = np.argsort(-presence, kind="stable")[: min(most_people, np.count_nonzero(presence))]
        rows: Any = np.ix_(self.confidence[:, people].any((1, 2)), people)
        return Poses(self.keypoints[rows], self.confidence[rows], self.timeline, self.skeleton)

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


Stream = Features | Poses
