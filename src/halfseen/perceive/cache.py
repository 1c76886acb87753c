"""Extracted poses and features, kept under a key that covers the film's content, the extractor and its settings."""

import hashlib
import os
import re
import shutil
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from halfseen.core.atomic import SCRATCH_PREFIX
from halfseen.core.errors import InputError
from halfseen.core.recording import Features, Poses
from halfseen.formats.arrays import write_npz
from halfseen.formats.features import read_features
from halfseen.formats.poses import read_poses, write_poses
from halfseen.perceive.identity import TIMELINE

LIMIT_GB = 20.0
OURS = re.compile(r"[0-9a-f]{32}\.(npz|features\.npz|checkpoint)")  # the folder may hold a user's files too
IN_USE_S = 3600  # an entry that was used this lately may be needed by a run that is still going
ABANDONED_S = 24 * 3600

Seen = tuple[Poses, Features | None]


def folder() -> Path:
    return Path(os.environ.get("HALFSEEN_CACHE") or user_cache_path("halfseen") / "features")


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


class Entry:
    """Its parts are zip files, whose checksums show any damage."""

    def __init__(self, content: str, extractor: str, with_features: bool, *settings: object) -> None:
        key, self._extractor = (content, extractor, *settings), extractor
        self._poses, self._features = path_for(key, ".npz"), path_for(key, ".features.npz") if with_features else None

    def exists(self) -> bool:
        """Asking counts as a use."""
        paths = [*filter(None, (self._poses, self._features))]
        for path in paths:
            with suppress(OSError):  # the cache may be another user's
                os.utime(path)
        return all(path.exists() for path in paths)

    def read(self) -> Seen | None:
        """None if it is missing or damaged."""
        with suppress(InputError, OSError):
            features = read_features(self._features, TIMELINE, extractor=self._extractor) if self._features else None
            return read_poses(self._poses), features
        return None

    def store(self, poses: Poses, features: Features | None) -> None:
        write_poses(poses, self._poses)
        if features and self._features:
            write_npz(self._features, {"features": features.values})


def tidy_cache(clear: bool = False) -> dict[str, object]:
    """Bring the cache within its limit, the longest unused entries first, or `clear` it. Says what it then holds."""
    try:
        limit_gb = float(os.environ.get("HALFSEEN_CACHE_GB") or LIMIT_GB)
    except ValueError as error:
        raise InputError(f"HALFSEEN_CACHE_GB is {os.environ['HALFSEEN_CACHE_GB']!r}; give a number") from error
    entries = []
    for path in folder().glob("*"):
        with suppress(FileNotFoundError):  # another run is tidying too
            unused_s = time.time() - (status := path.stat()).st_mtime
            if OURS.fullmatch(path.name):
                entries.append((unused_s, status.st_size, path))
            elif path.name.startswith(SCRATCH_PREFIX) and (clear or unused_s > ABANDONED_S):
                shutil.rmtree(path, ignore_errors=True)
    entries.sort()
    total = sum(size for _, size, _ in entries)
    while entries and (clear or (total > limit_gb * 1e9 and entries[-1][0] > IN_USE_S)):
        _, size, path = entries.pop()
        path.unlink(missing_ok=True)
        total -= size
    return {"folder": str(folder()), "files": len(entries), "gigabytes": round(total / 1e9, 3), "limit_gb": limit_gb}
