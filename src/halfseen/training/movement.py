"""How a track moves during an action, summed up without any network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from halfseen.core.recording import Track
from halfseen.core.streams import Features, Poses, Stream

PARTS = 5  # of an action. One more is taken before it, and one after.
MOMENTS = 4  # in each part


class Movement(NamedTuple):
    patterns: np.ndarray  # actions x measures, each of length 1
    activity: np.ndarray  # actions: how much it moves, and how much more than around it, in spreads


def movement_of(tracks: Sequence[Track], spans_s: np.ndarray) -> Movement:
    """Of each of the `tracks` in its own span, by the streams that all of them have."""
    shared = set.intersection(*(set(track.streams) for track in tracks))
    moving = [name for name in sorted(shared) if tracks[0].streams[name].spec.kind in ("pose", "grid")]
    shares = (np.arange(-MOMENTS, (PARTS + 1) * MOMENTS) + 0.5) / (PARTS * MOMENTS)
    times_s = spans_s[:, :1] + shares * np.diff(spans_s) - [[track.start_s] for track in tracks]
    patterns = []
    activity = np.zeros(len(tracks))
    for name in moving or sorted(shared):
        measured = [_measured(track.streams[name], at) for track, at in zip(tracks, times_s, strict=True)]
        values, energy = (np.array(column) for column in zip(*measured, strict=True))
        pattern = values.reshape(len(tracks), PARTS + 2, MOMENTS, -1).mean(2).reshape(len(tracks), -1)
        patterns.append(_unit(pattern - pattern.mean(0)))
        inside = energy[:, MOMENTS:-MOMENTS].mean(1)
        around = np.c_[energy[:, :MOMENTS], energy[:, -MOMENTS:]].mean(1)
        activity += _standardised(inside) + _standardised(inside - around)
    return Movement(_unit(np.hstack(patterns)), activity / (2 * len(patterns)))


def _measured(stream: Stream, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Moments x measures, and how much goes on at each moment."""
    steps = np.rint(stream.timeline.to_steps(times_s)).astype(int).clip(0, len(stream.values) - 1)
    if isinstance(stream, Features):
        values = stream.flat[steps].astype(np.float32)
        return values, values.mean(1) if stream.kind == "grid" else _speed(values)
    offsets = _offsets(stream, steps)
    return offsets, _speed(offsets)


def _offsets(poses: Poses, steps: np.ndarray) -> np.ndarray:
    """Of the best-seen person's joints from where they are on average, in spreads of the body."""
    slot = poses.confidence[steps].sum((0, 2)).argmax()
    keypoints = poses.keypoints[steps, slot]
    weights = poses.confidence[steps, slot, :, None]
    centres = (keypoints * weights).sum(1, keepdims=True) / weights.sum(1, keepdims=True).clip(1e-6)
    joints = keypoints - centres
    spread = np.sqrt((joints**2 * weights).sum() / weights.sum().clip(1e-6)).clip(1e-6)
    usual = (joints * weights).sum(0) / weights.sum(0).clip(1e-6)
    return np.asarray((joints - usual) * weights / spread).reshape(len(steps), -1)


def _speed(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(np.gradient(values, axis=0), axis=1))


def _unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6))


def _standardised(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean()) / (values.std() or 1))
