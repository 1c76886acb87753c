"""A rectangle of the picture, such as one workstation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from halfseen.core.errors import InputError


class Region(NamedTuple):
    """In pixels of the picture as a player shows it."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def parse(cls, value: str | Sequence[float]) -> "Region":
        try:
            region = cls(*map(float, value.split(",") if isinstance(value, str) else value))
        except (TypeError, ValueError):
            region = None
        if region is None or not np.isfinite(region).all() or min(region.width, region.height) <= 0:
            raise InputError(f"the region {value!r} is not LEFT,TOP,WIDTH,HEIGHT in pixels, such as 100,0,300,480")
        return region

    def holds(self, points: np.ndarray) -> np.ndarray:
        offsets = points[..., :2] - (self.left, self.top)
        return np.asarray(((offsets >= 0) & (offsets <= (self.width, self.height))).all(-1))

    def within(self, width: int, height: int) -> "Region":
        """The part of this region that a picture of that size has."""
        left, top = max(self.left, 0), max(self.top, 0)
        return Region(left, top, min(self.left + self.width, width) - left, min(self.top + self.height, height) - top)
