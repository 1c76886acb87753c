"""Our own pose file, and pyskl's arrays saved as .npz. Nothing is ever unpickled."""

from pathlib import Path
from typing import Any

import numpy as np

from halfseen.core import limits
from halfseen.core.layouts import LAYOUTS
from halfseen.core.skeleton import skeleton, skeleton_of
from halfseen.core.streams import Poses
from halfseen.formats.arrays import read_member, write_npz
from halfseen.formats.poses import bare
from halfseen.formats.poses.raw import RawPoses
from halfseen.formats.reading import check_unpacked, reading

ARRAYS = ("keypoints", "confidence", "keypoint", "keypoint_score")


def read(path: Path) -> RawPoses:
    with (
        reading(path, "poses; save an .npz of keypoints, confidence, fps and layout", Exception),
        np.load(path) as file,
    ):
        check_unpacked(path, limits.ARRAY_BYTES)
        stored = {name: read_member(file, name) for name in ARRAYS if name in file}
        if "keypoints" in stored:
            keypoints = stored["keypoints"]
            confidence = stored.get("confidence")
        elif "keypoint" in stored:  # pyskl puts people first
            keypoints = stored["keypoint"].swapaxes(0, 1)
            confidence = stored["keypoint_score"].swapaxes(0, 1) if "keypoint_score" in stored else None
        else:
            return bare.read(path)
        named = skeleton_of(file["joints"].astype(str).tolist()) if "joints" in file else None
        named = named or (skeleton(str(file["layout"].astype(str).item())) if "layout" in file else None)
        poses = RawPoses.of(keypoints, confidence, named, float(file["fps"].item()) if "fps" in file else None)
        return poses.with_names(file["names"].astype(str).ravel().tolist()) if "names" in file else poses


def write_poses(poses: Poses, path: Path) -> None:
    name = poses.skeleton.name
    fields: dict[str, Any] = {
        "keypoints": poses.keypoints,
        "confidence": poses.confidence,
        "fps": poses.timeline.rate_hz,
    }
    fields |= {"layout": name} if name in LAYOUTS else {"layout": name, "joints": poses.skeleton.joints}
    if poses.names:
        fields["names"] = poses.names
    write_npz(path, fields)
