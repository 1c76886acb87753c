"""A bare array: frames x joints x coordinates, or frames x people x joints x coordinates."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from halfseen.core.errors import InputError
from halfseen.formats import arrays
from halfseen.formats.poses.raw import RawPoses

WANTED = "poses; save an array of frames x joints x coordinates"
MOST_CONFIDENCE = 1.5  # heatmap peaks can overshoot 1
FEWEST_PIXELS = 20  # x and y that reach this are not in metres, or in shares of the picture


def is_poses(stored: Mapping[str, arrays.Stored]) -> bool:
    """Whether a file's `stored` arrays are just one, shaped as poses are and as features or depth never are."""
    shapes = [one.shape for one in stored.values()]
    return len(shapes) == 1 and len(shapes[0]) in (3, 4) and shapes[0][-1] in (2, 3, 4) and shapes[0][-2] > 1


def is_file(path: Path) -> bool:
    with suppress(InputError), arrays.opened(path, WANTED) as stored:
        return is_poses(stored)
    return False


def read(path: Path) -> RawPoses:
    with arrays.opened(path, WANTED) as stored:
        if not is_poses(stored):
            shapes = " and ".join(str(one.shape) for one in stored.values()) or "nothing"
            raise InputError(f"it lacks keypoints, and holds {shapes}; save keypoints, confidence, fps and layout")
        (array,) = stored.values()
        values = array.values()
    values = values[:, None] if values.ndim == 3 else values
    if _ends_with_confidence(values):
        return RawPoses.of(values[..., :-1], values[..., -1], None)
    return RawPoses.of(values, None, None)


def _ends_with_confidence(values: np.ndarray) -> bool:
    """Of three numbers, the last may be confidence or z."""
    if values.shape[-1] != 3:
        return values.shape[-1] == 4
    third = values[..., 2]
    if ((third < 0) | (third > MOST_CONFIDENCE)).any():
        return False
    if not (np.abs(values[..., :2]) >= FEWEST_PIXELS).any():
        raise InputError("a joint's third number may be z or confidence; save an .npz of keypoints and confidence")
    return True
