"""Depth clips: a MATLAB or NumPy array, or a folder of 16-bit PNGs."""

from pathlib import Path

import numpy as np

from halfseen.core import limits
from halfseen.core.errors import DamagedError, InputError, warn
from halfseen.formats import arrays
from halfseen.formats.reading import numbered_pictures, reading
from halfseen.formats.video import picture_file

SUFFIXES = (".mat", ".npy")
ASPECTS = (4 / 3, 16 / 9, 512 / 424, 640 / 576, 1)  # of depth cameras
WANTED = "depth; save an array of frames x height x width"


def read_depth(path: Path) -> np.ndarray:
    """The clip at `path`, as frames x height x width, with 0 everywhere but on the person."""
    from halfseen.formats.depth_background import without_background  # OpenCV is slow to import

    stored = _as_stored(path)
    person = without_background(stored)
    if person is None:
        warn(f"{path}: the depth is too noisy to tell the person from the room; set the background to 0")
    return stored if person is None else person


def _as_stored(path: Path) -> np.ndarray:
    if path.is_dir():
        with reading(path, "depth; save 16-bit PNGs of one size"):
            paths = numbered_pictures(path)
            first = picture_file(paths[0])
            limits.ARRAY_BYTES.check(2 * len(paths) * first.width * first.height)
            return np.stack([picture_file(one).to_ndarray(format="gray16le") for one in paths])
    with arrays.opened(path, WANTED) as stored:
        names = [name for name, one in stored.items() if len(one.shape) == 3]
        names = names or [name for name, one in stored.items() if len(one.shape) == 2 and min(one.shape) > 1]
        if len(names) > 1:
            raise InputError(f"the arrays {names} could each be the depth; keep one")
        if not names or 0 in stored[names[0]].shape:
            raise DamagedError("it has no frames of depth; export it again")
        values = stored[names[0]].values()
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0)
    if values.ndim == 2:
        return values[None]
    fits_first = _is_picture(*values.shape[1:])
    fits_last = _is_picture(*values.shape[:2])
    frames_last = fits_last if fits_first != fits_last else path.suffix.lower() == ".mat"
    return np.moveaxis(values, 2, 0) if frames_last else values


def _is_picture(height: int, width: int) -> bool:
    return any(abs(width / height - aspect) < 1e-3 for aspect in ASPECTS)
