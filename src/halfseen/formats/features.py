"""Appearance features: steps x channels."""

from pathlib import Path

import numpy as np

from halfseen.core import limits
from halfseen.core.atomic import written_whole
from halfseen.core.blocks import blocks, by_blocks, release
from halfseen.core.errors import DamagedError, InputError
from halfseen.core.streams import Features
from halfseen.core.timeline import Timeline
from halfseen.formats import arrays

SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".safetensors")
EXTRACTOR_SUFFIX = ".extractor"  # a file beside our own features, which names what made them
USUAL_NAMES = ("features", "feats", "feature", "feat")
WANTED = "features; save an array of numbers, steps x channels"
FEWEST_TO_JUDGE = 4  # steps, from which features that never change are a fault


def names_in(path: Path) -> list[str]:
    """The arrays that could be features. Several are taken to be several recordings'."""
    with arrays.opened(path, WANTED) as stored:
        return _candidates(stored)


def count_steps(path: Path, name: str | None = None) -> int:
    """How many steps the features at `path` have, without reading them. `name` picks one of several arrays."""
    with arrays.opened(path, WANTED) as stored:
        shape = stored[name or _candidates(stored)[0]].shape
        return shape[0] if len(shape) == 2 else next(size for size in shape if size != 1)


def read_features(path: Path, timeline: Timeline, name: str | None = None, extractor: str | None = None) -> Features:
    note = path.with_suffix(EXTRACTOR_SUFFIX)
    extractor = note.read_text("utf-8", "replace") if note.is_file() else extractor
    with arrays.opened(path, WANTED) as stored:
        if len(names := [name] if name else _candidates(stored)) != 1:
            shapes = {name: one.shape for name, one in stored.items()}
            raise InputError(f"its arrays have the shapes {shapes}; features are one array of steps x channels")
        values = stored[names[0]].values()
        values = values if values.ndim == 2 else values.squeeze()
        if not values.size:
            raise DamagedError("the array is empty; extract these features again")
        limits.CHANNELS.check(values.shape[1])
        if not (finite := by_blocks(lambda block: np.isfinite(block).all(1), values)).all():
            raise InputError(f"step {finite.argmin()} holds NaN or infinity; extract these features again")
        varies = any((values[rows] != values[0]).any() for rows in blocks(values))
        if not extractor and len(values) >= FEWEST_TO_JUDGE and not varies:
            raise InputError("the features are constant, the same at every step; extract them again")
        release(values)
        return Features(values, timeline, extractor)


def write_features(features: Features, path: Path) -> None:
    if features.extractor:
        with written_whole(path.with_suffix(EXTRACTOR_SUFFIX)) as draft:
            draft.write_text(features.extractor, "utf-8")
    with written_whole(path) as draft, draft.open("wb") as file:
        arrays.write_npy(file, features.values)


def _candidates(stored: dict[str, arrays.Stored]) -> list[str]:
    names = [name for name, one in stored.items() if 2 in (len(one.shape), len(one.shape) - one.shape.count(1))]
    return [name for name in names if name.lower() in USUAL_NAMES] or names
