"""A steady close-up of the people in a picture."""

import cv2
import numpy as np

from halfseen.perceive.blazepose import Square

ZOOM = 0.85  # of a body's square: room for a raised arm, and little more
SLACK, PULL = 0.1, 0.3  # people may stray by this share of the view before it follows, at this share a step
PATIENCE_STEPS = 30  # with nobody seen, before it goes back to the whole picture


class View:
    """Follows people as a camera operator would: not at every twitch, and waiting while they are hidden."""

    def __init__(self) -> None:
        self._box: np.ndarray | None = None  # left, top, right, bottom
        self._following, self._empty_steps = False, 0

    def follow(self, picture: np.ndarray, squares: list[Square], cut: bool) -> None:
        self._empty_steps = 0 if squares else self._empty_steps + 1
        if cut or self._empty_steps > PATIENCE_STEPS:
            self._box = None
        if not squares:
            return
        frame = np.array(picture.shape[1::-1], float)
        centres, halves = np.array(squares)[:, :2], np.array(squares)[:, 2:3] * ZOOM / 2
        low, high = (centres - halves).min(0), (centres + halves).max(0)
        size = np.minimum(max((high - low).max(), 8), frame)
        corner = ((low + high - size) / 2).clip(0, frame - size)
        wanted = np.r_[corner, corner + size]
        if self._box is None:
            self._box = wanted
        stray = np.abs(wanted - self._box).max() / size.max()
        self._following = stray > (SLACK / 3 if self._following else SLACK)
        if self._following:
            self._box = self._box + PULL * (wanted - self._box)

    def shares(self, picture: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Where points of the picture lie in the close-up, from 0 to 1."""
        box = np.array([0, 0, *picture.shape[1::-1]]) if self._box is None else self._box
        return np.asarray((points - box[:2]) / (box[2:] - box[:2]))

    def crop(self, picture: np.ndarray, size_px: int) -> np.ndarray:
        if self._box is None:
            return shrunk(picture, size_px)
        left, top, right, bottom = np.rint(self._box).astype(int)
        return shrunk(picture[top:bottom, left:right], size_px)


def shrunk(picture: np.ndarray, size_px: int) -> np.ndarray:
    """Area averaging is slow except by whole factors, so interpolate to twice the size and halve that."""
    return cv2.resize(cv2.resize(picture, (2 * size_px,) * 2), (size_px,) * 2, interpolation=cv2.INTER_AREA)
