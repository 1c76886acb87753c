"""Poses, from any file we read."""

from collections.abc import Callable, Mapping
from pathlib import Path

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.core.streams import Poses
from halfseen.formats import arrays
from halfseen.formats.poses import bare, coco, deeplabcut, mmpose, npz, ntu, openpose, pandas_hdf5, sleap
from halfseen.formats.poses.npz import write_poses
from halfseen.formats.poses.raw import RawPoses
from halfseen.formats.reading import read_json, reading, visible_files

__all__ = ["READERS", "WANTED", "holds_poses", "is_pose_file", "read_poses", "read_raw", "write_poses"]

WANTED = "poses; estimate or export them again"


def _read_json(path: Path) -> RawPoses:
    if openpose.is_frame(path):
        return openpose.read(path)
    document = read_json(path, limits.POSE_TEXT_BYTES)
    if isinstance(document, list):
        return (mmpose.read if document and "instances" in document[0] else coco.read_results)(document)
    return (mmpose.read if "instance_info" in document else coco.read_data_set)(document)


def _read_csv(path: Path, encoding: str | None = None) -> RawPoses:
    reader = sleap.read_csv if sleap.is_table(path) else deeplabcut.read_csv
    return reader(path, encoding)


def _read_hdf5(path: Path) -> RawPoses:
    with arrays.opened(path, WANTED) as stored:
        reader = sleap.read_analysis if "tracks" in stored else bare.read
        if pandas_hdf5.holds_table(stored):
            reader = deeplabcut.read_hdf5
    return reader(path)


READERS: dict[str, Callable[[Path], RawPoses]] = {
    ".npz": npz.read,
    ".npy": bare.read,
    ".json": _read_json,
    ".csv": _read_csv,
    ".h5": _read_hdf5,
    ".hdf5": _read_hdf5,
    ".slp": sleap.read_project,
    ".skeleton": ntu.read,
}


def is_pose_file(path: Path) -> bool:
    """JSON, CSV and bare arrays may as well be labels or features, so those go by what is in them."""
    if path.is_dir():
        return any(map(openpose.is_frame, visible_files(path)[:20]))
    if path.suffix.lower() == ".json":
        with path.open("rb") as file:
            start = file.read(2**20)
        return openpose.is_frame(path) or any(key in start for key in (b'"keypoints"', b'"images"', b'"instances"'))
    if path.suffix.lower() == ".npy":
        return bare.is_file(path)
    if path.suffix.lower() == ".csv":
        return deeplabcut.is_table(path) or sleap.is_table(path)
    return path.suffix.lower() in READERS


def holds_poses(stored: Mapping[str, arrays.Stored]) -> bool:
    """Whether the arrays `stored` in a file are poses, and not features, depth or labels."""
    is_named = bool(stored.keys() & {"keypoints", "keypoint", "tracks"})
    return is_named or pandas_hdf5.holds_table(stored) or bare.is_poses(stored)


def read_raw(path: Path, encoding: str | None = None) -> RawPoses:
    """The poses at `path`. A folder is taken to hold OpenPose's frames. `encoding` is a CSV's, detected if None."""
    with reading(path, WANTED):
        if path.is_dir():
            return openpose.read(next(filter(openpose.is_frame, visible_files(path))))
        if path.suffix.lower() not in READERS:
            raise InputError(f"poses are read from {', '.join(READERS)} files, and never from a pickle; save an .npz")
        if path.suffix.lower() == ".csv":
            return _read_csv(path, encoding)
        return READERS[path.suffix.lower()](path)


def read_poses(path: Path, fps: float | None = None, layout: str | None = None, encoding: str | None = None) -> Poses:
    """The poses at `path`. `fps` and `layout` count where the file states none, and `encoding` is a CSV's."""
    with reading(path, WANTED):
        return read_raw(path, encoding).completed(fps, layout)
