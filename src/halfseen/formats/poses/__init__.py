"""Poses, from any file we read."""

from collections.abc import Callable
from pathlib import Path

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.core.recording import Poses
from halfseen.formats.poses import bare, coco, deeplabcut, mmpose, npz, ntu, openpose, sleap
from halfseen.formats.poses.npz import write_poses
from halfseen.formats.poses.raw import RawPoses
from halfseen.formats.reading import read_json, reading, visible_files

__all__ = ["READERS", "WANTED", "is_pose_file", "read_poses", "read_raw", "write_poses"]

WANTED = "poses; estimate or export them again"


def _read_json(path: Path) -> RawPoses:
    if openpose.is_frame(path):
        return openpose.read(path)
    document = read_json(path, limits.POSE_TEXT_BYTES)
    if isinstance(document, list):
        return (mmpose.read if document and "instances" in document[0] else coco.read_results)(document)
    return (mmpose.read if "instance_info" in document else coco.read_data_set)(document)


READERS: dict[str, Callable[[Path], RawPoses]] = {
    ".npz": npz.read,
    ".npy": bare.read,
    ".json": _read_json,
    ".csv": deeplabcut.read,
    ".h5": sleap.read_analysis,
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
    return deeplabcut.is_table(path) if path.suffix.lower() == ".csv" else path.suffix.lower() in READERS


def read_raw(path: Path) -> RawPoses:
    """A folder is taken to hold OpenPose's frames."""
    with reading(path, WANTED):
        if path.is_dir():
            return openpose.read(next(filter(openpose.is_frame, visible_files(path))))
        if path.suffix.lower() not in READERS:
            raise InputError(f"poses are read from {', '.join(READERS)} files, and never from a pickle; save an .npz")
        return READERS[path.suffix.lower()](path)


def read_poses(path: Path, fps: float | None = None, layout: str | None = None) -> Poses:
    with reading(path, WANTED):
        return read_raw(path).completed(fps, layout)
