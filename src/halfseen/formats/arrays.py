"""NumPy files: poses as .npz and features as .npy. Nothing is ever unpickled."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError
from halfseen.core.recording import Features, Poses
from halfseen.core.skeleton import skeleton
from halfseen.core.timeline import Timeline

POSE_KEYS = ("keypoints", "confidence", "fps", "layout")
EXTRACTOR_SUFFIX = ".extractor"  # a file beside our own features, which names what made them


def read_poses(path: Path) -> Poses:
    with _reading(path, f"a pose file; save an .npz with {', '.join(POSE_KEYS)}"), np.load(path) as file:
        if missing := [key for key in POSE_KEYS if key not in file]:
            raise InputError(f"it lacks {', '.join(missing)}; a pose file holds {', '.join(POSE_KEYS)}")
        fps, layout = float(file["fps"].item()), str(file["layout"].astype(str).item())
        if not 0 < fps < np.inf:
            raise InputError(f"fps is {fps}; give the frames a second")
        keypoints, confidence = file["keypoints"].astype(np.float32), file["confidence"].astype(np.float32)
        poses = Poses(keypoints, confidence, Timeline(fps), skeleton(layout))
        seen = np.isfinite(keypoints).all(-1) & keypoints.any(-1) & (confidence > 0)
        keypoints[~seen], confidence[~seen] = 0, 0
        if confidence.max() > 2:  # some estimators overshoot 1 a little
            raise InputError(f"confidence reaches {confidence.max():g}; scale it to run from 0 to 1")
        confidence.clip(0, 1, out=confidence)
        return poses


def write_poses(poses: Poses, path: Path) -> None:
    with written_whole(path) as draft:
        np.savez(
            draft,
            keypoints=poses.keypoints,
            confidence=poses.confidence,
            fps=poses.timeline.rate_hz,
            layout=poses.skeleton.name,
        )


def read_features(path: Path, timeline: Timeline) -> Features:
    note = path.with_suffix(EXTRACTOR_SUFFIX)
    with _reading(path, "features; save an .npy array of numbers, steps x channels"):
        values = np.asarray(np.load(path, mmap_mode="r"))
        if values.ndim != 2 or not values.size:
            raise InputError(f"the array has shape {values.shape}; features are steps x channels")
        if not (finite := np.isfinite(values).all(1)).all():
            raise InputError(f"step {finite.argmin()} holds NaN or infinity; extract these features again")
        return Features(values, timeline, note.read_text("utf-8") if note.is_file() else None)


def write_features(features: Features, path: Path) -> None:
    if features.extractor:
        with written_whole(path.with_suffix(EXTRACTOR_SUFFIX)) as draft:
            draft.write_text(features.extractor, "utf-8")
    with written_whole(path) as draft:
        np.save(draft, features.values)


@contextmanager
def _reading(path: Path, wanted: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, EOFError, ValueError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as {wanted}") from error
