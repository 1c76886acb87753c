"""Our own pose file, and pyskl's arrays saved as .npz. Nothing is ever unpickled."""

from pathlib import Path

import numpy as np

from halfseen.core import limits
from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError
from halfseen.core.layouts import LAYOUTS
from halfseen.core.recording import Poses
from halfseen.core.skeleton import skeleton, skeleton_of
from halfseen.formats.poses.raw import RawPoses
from halfseen.formats.reading import check_unpacked, reading


def read(path: Path) -> RawPoses:
    with (
        reading(path, "poses; save an .npz of keypoints, confidence, fps and layout", Exception),
        np.load(path) as file,
    ):
        check_unpacked(path, limits.ARRAY_BYTES)
        if "keypoints" in file:
            keypoints, confidence = file["keypoints"], file.get("confidence")
        elif "keypoint" in file:  # pyskl puts people first
            keypoints = file["keypoint"].swapaxes(0, 1)
            confidence = file["keypoint_score"].swapaxes(0, 1) if "keypoint_score" in file else None
        else:
            raise InputError("it lacks keypoints; a pose file holds keypoints, confidence, fps and layout")
        named = skeleton_of(file["joints"].astype(str).tolist()) if "joints" in file else None
        named = named or (skeleton(str(file["layout"].astype(str).item())) if "layout" in file else None)
        return RawPoses.of(keypoints, confidence, named, float(file["fps"].item()) if "fps" in file else None)


def write_poses(poses: Poses, path: Path) -> None:
    name = poses.skeleton.name
    fields = {"keypoints": poses.keypoints, "confidence": poses.confidence, "fps": poses.timeline.rate_hz}
    fields |= {"layout": name} if name in LAYOUTS else {"layout": name, "joints": poses.skeleton.joints}
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez(file, **fields)  # type: ignore[arg-type]
