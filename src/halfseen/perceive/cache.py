"""Extracted poses and features, kept under a key that covers the film's content, the extractor and its settings."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from halfseen.core.errors import InputError
from halfseen.core.recording import Features, Poses
from halfseen.core.timeline import Timeline
from halfseen.formats import arrays


def folder() -> Path:
    return Path(os.environ.get("HALFSEEN_CACHE") or user_cache_path("halfseen") / "features")


def content_digest(path: Path) -> str:
    status = path.stat()
    return _digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Entry:
    """A missing or damaged part reads as None, and so is made again."""

    def __init__(self, *key: object) -> None:
        self._stem = folder() / hashlib.sha256(repr(key).encode()).hexdigest()[:32]

    def poses(self) -> Poses | None:
        with suppress(InputError):
            return arrays.read_poses(self._stem.with_suffix(".npz"))
        return None

    def features(self, timeline: Timeline) -> Features | None:
        with suppress(InputError):
            return arrays.read_features(self._stem.with_suffix(".npy"), timeline)
        return None

    def store(self, poses: Poses, features: Features | None) -> None:
        arrays.write_poses(poses, self._stem.with_suffix(".npz"))
        if features:
            arrays.write_features(features, self._stem.with_suffix(".npy"))
