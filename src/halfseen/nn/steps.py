"""A track's streams on one clock, as a detector takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from halfseen.core.blocks import blocks, by_blocks, joined, release
from halfseen.core.recording import Track
from halfseen.core.streams import Features, Poses, Stream, StreamSpec
from halfseen.core.timeline import Timeline
from halfseen.nn.batch import Actions, Batch, Signal


@dataclass(frozen=True)
class Steps:
    """`Batch` without its first axis, in NumPy."""

    streams: Mapping[str, Signal[np.ndarray]]
    pose_lead: np.ndarray

    @classmethod
    def of(cls, track: Track, timeline: Timeline, specs: Mapping[str, StreamSpec]) -> "Steps":
        """The streams of `specs` on `timeline`. One that the `track` lacks is unseen throughout."""
        count = max(1, timeline.count(track.duration_s))
        streams = {name: _signal(track.streams.get(name), spec, timeline, count) for name, spec in specs.items()}
        return cls(streams, _pose_lead(track, timeline, count))

    def __len__(self) -> int:
        return len(self.pose_lead)

    def __getitem__(self, steps: slice | np.ndarray) -> "Steps":
        release(*(part for signal in self.streams.values() for part in signal))  # or they would gather in memory
        streams = {name: Signal(values[steps], seen[steps]) for name, (values, seen) in self.streams.items()}
        return Steps(streams, self.pose_lead[steps])

    def with_stream(self, name: str, **parts: np.ndarray) -> "Steps":
        """A copy in which one stream has other `values` or another `confidence`."""
        return replace(self, streams={**self.streams, name: self.streams[name]._replace(**parts)})

    def is_seen(self) -> np.ndarray:
        """Whether any stream sees anything at each step."""
        seen = (by_blocks(lambda x: x.reshape(len(x), -1).any(1), one.confidence) for one in self.streams.values())
        return np.any([*seen], 0)

    def patched(self, first: int, patch: "Steps") -> "Steps":
        """A copy in which the streams of `patch` stand in from step `first`, for as long as they last."""
        patch = patch[max(-first, 0) : max(len(self) - first, 0)]
        first = max(first, 0)
        streams = {
            name: Signal(*(_spliced(old, new, first) for old, new in zip(self.streams[name], signal, strict=True)))
            for name, signal in patch.streams.items()
        }
        return replace(self, streams={**self.streams, **streams})


@dataclass(frozen=True)
class Example:
    """A labelled part of one track. Its first take is the footage as it is; any others are occluded copies."""

    takes: list[Steps]
    actions: Actions

    def __len__(self) -> int:
        return len(self.takes[0])

    def take(self, rng: np.random.Generator) -> Steps:
        """The clear one half of the time."""
        is_clear = len(self.takes) == 1 or rng.random() < 0.5
        return self.takes[0 if is_clear else rng.integers(1, len(self.takes))]


Sample = tuple[list[Steps], Actions]  # pieces to lay end to end, and their actions


def people_in(poses: Signal[np.ndarray]) -> np.ndarray:
    """The slots in which somebody is ever seen."""
    return np.flatnonzero(by_blocks(lambda confidence: confidence.any(2), poses.confidence).any(0))


def batch_of(samples: Sequence[Sequence[Steps]], device: torch.device, multiple: int = 1) -> Batch:
    """Lay each sample's pieces end to end, leave out empty person slots, and pad the length to a `multiple`."""
    lengths = np.array([sum(map(len, pieces)) for pieces in samples])
    steps = -(-int(lengths.max()) // multiple) * multiple

    def padded(arrays: list[list[np.ndarray]]) -> torch.Tensor:
        shape = np.max([array.shape[1:] for own in arrays for array in own], 0).astype(int)
        result = torch.zeros(len(arrays), steps, *np.maximum(shape, 1))
        for row, own in zip(result, arrays, strict=True):
            start = 0
            for array in own:
                place = (slice(start, start + len(array)), *map(slice, array.shape[1:2]))
                row[place] = torch.from_numpy(np.require(array, requirements=["C", "W"]))
                start += len(array)
        return result.to(device)

    streams = {}
    for name in samples[0][0].streams:
        signals = [[_compact(piece.streams[name]) for piece in pieces] for pieces in samples]
        values = padded([[signal.values for signal in own] for own in signals])
        confidence = padded([[signal.confidence for signal in own] for own in signals])
        streams[name] = Signal(values, confidence)
    mask = torch.as_tensor(np.arange(steps) < lengths[:, None], device=device)
    return Batch(mask, streams, padded([[piece.pose_lead for piece in pieces] for pieces in samples]))


def _compact(signal: Signal[np.ndarray]) -> Signal[np.ndarray]:
    if signal.confidence.ndim == 1:
        return signal
    slots = people_in(signal)
    return Signal(signal.values[:, slots], signal.confidence[:, slots])


def _signal(stream: Stream | None, spec: StreamSpec, timeline: Timeline, count: int) -> Signal[np.ndarray]:
    if isinstance(stream, Poses):
        poses = stream.on(timeline, count)
        return Signal(poses.keypoints, poses.confidence)
    if stream is None:
        shape = (count, 1, *spec.shape) if spec.kind == "pose" else (count, spec.channels)
        values = np.broadcast_to(np.float32(0), shape)
        return Signal(values, values[..., 0])
    values = timeline.pool(stream.flat, stream.timeline, count)
    if stream.confidence is None:
        return Signal(values, np.ones(count, bool))
    return Signal(values, timeline.pool(stream.confidence, stream.timeline, count) > 0.5)


def _pose_lead(track: Track, timeline: Timeline, count: int) -> np.ndarray:
    for stream in track.streams.values():
        if track.poses and isinstance(stream, Features) and stream.clarity is not None:
            of_poses = timeline.pool(track.poses.clarity(), track.poses.timeline, count)
            return np.asarray(of_poses - timeline.pool(stream.clarity, stream.timeline, count))
    return np.full(count, np.nan, np.float32)


def _spliced(old: np.ndarray, new: np.ndarray, first: int) -> np.ndarray:
    """Poses may differ in their number of slots."""
    shape = np.maximum(old.shape[1:], new.shape[1:]).astype(int)

    def widened(part: np.ndarray) -> np.ndarray:
        return np.pad(part.astype(old.dtype), [(0, 0), *((0, more) for more in shape - part.shape[1:])])

    return joined(widened(part[rows]) for part in (old[:first], new, old[first + len(new) :]) for rows in blocks(part))
