"""Tracks and streams, each kept under a key that covers the video's content and whatever made it."""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from halfseen.core.atomic import SCRATCH_PREFIX
from halfseen.core.blocks import blocks
from halfseen.core.errors import InputError, warn
from halfseen.core.streams import Poses
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.sightings import SKELETON, Sightings
from halfseen.formats.arrays import opened, write_npz

LIMIT_GB = 20.0
OURS = re.compile(r"[0-9a-f]{32}\.(npz|features\.npz|checkpoint)")  # the folder may hold a user's files too
IN_USE_S = 3600  # an entry that was used this lately may be needed by a run that is still going
ABANDONED_S = 24 * 3600


def folder() -> Path:
    return Path(os.environ.get("HALFSEEN_CACHE") or user_cache_path("halfseen") / "features")


def is_writable() -> bool:
    with suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
    return os.access(folder(), os.W_OK)


def path_for(key: object, suffix: str) -> Path:
    return folder() / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}{suffix}"


def content_digest(*paths: Path) -> str:
    """A folder's content is that of the files in it."""
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path]) if file.is_file()]
    statuses = ((file.resolve(), file.stat()) for file in files)
    digests = [_digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for file, status in statuses]
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


@cache
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def poses_digest(poses: Poses) -> str:
    digest = hashlib.sha256(repr((poses.timeline, poses.skeleton)).encode())
    for rows in blocks(poses.keypoints, poses.confidence):
        digest.update(poses.keypoints[rows].tobytes() + poses.confidence[rows].tobytes())
    return digest.hexdigest()


class Entry:
    """Named arrays in a zip file, whose checksums show any damage."""

    def __init__(self, key: object) -> None:
        self._path = path_for(key, ".npz")

    def exists(self) -> bool:
        """Asking counts as a use."""
        with suppress(OSError):  # the cache may be another user's
            os.utime(self._path)
        return os.path.exists(self._place())  # noqa: PTH110 - Path's raises if the folder cannot be entered

    def read(self) -> dict[str, np.ndarray] | None:
        """None if it is missing or damaged."""
        with suppress(InputError, OSError), opened(self._place(), "a cache entry") as stored:
            return {name: array.load() for name, array in stored.items()}
        return None

    def store(self, arrays: Mapping[str, np.ndarray]) -> None:
        """If the cache cannot be written, they are kept until the program ends."""
        try:
            write_npz(self._path, arrays)
        except OSError as error:
            warn(f"The cache in {folder()} cannot be written ({error.strerror}); HALFSEEN_CACHE moves it.")
            _ELSEWHERE[self._path] = _scratch() / self._path.name
            write_npz(self._place(), arrays)

    def _place(self) -> Path:
        return _ELSEWHERE.get(self._path, self._path)


_ELSEWHERE: dict[Path, Path] = {}


@cache
def _scratch() -> Path:
    path = Path(tempfile.mkdtemp(prefix="halfseen-cache-"))
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


def sightings_arrays(sightings: Sightings) -> dict[str, np.ndarray]:
    arrays = {name: array for name, array in vars(sightings).items() if name != "poses"}
    return arrays | {"keypoints": sightings.poses.keypoints, "confidence": sightings.poses.confidence}


def sightings_from(arrays: Mapping[str, np.ndarray]) -> Sightings:
    poses = Poses(arrays["keypoints"], arrays["confidence"], TIMELINE, SKELETON)
    return Sightings(poses, arrays["squares"], arrays["identities"], arrays["alive"], arrays["cuts"])


def tidy_cache(clear: bool = False) -> dict[str, object]:
    """Bring the cache within its limit, by removing the longest unused entries first.

    Args:
        clear: Remove every entry.

    Returns:
        Its folder, the files and gigabytes that it then holds, and its limit.
    """
    try:
        limit_gb = float(os.environ.get("HALFSEEN_CACHE_GB") or LIMIT_GB)
    except ValueError as error:
        raise InputError(f"HALFSEEN_CACHE_GB is {os.environ['HALFSEEN_CACHE_GB']!r}; give a number") from error
    entries = []
    for path in folder().glob("*"):
        with suppress(OSError):  # another run is tidying too
            unused_s = time.time() - (status := path.stat()).st_mtime
            if OURS.fullmatch(path.name):
                entries.append((unused_s, status.st_size, path))
            elif path.name.startswith(SCRATCH_PREFIX) and (clear or unused_s > ABANDONED_S):
                shutil.rmtree(path, ignore_errors=True)
    entries.sort()
    total = sum(size for _, size, _ in entries)
    while entries and (clear or (total > limit_gb * 1e9 and entries[-1][0] > IN_USE_S)):
        _, size, path = entries.pop()
        with suppress(FileNotFoundError if clear else OSError):  # a read-only cache stops nothing else
            path.unlink()
        total -= size
    return {"folder": str(folder()), "files": len(entries), "gigabytes": round(total / 1e9, 3), "limit_gb": limit_gb}
