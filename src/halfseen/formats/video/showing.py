"""From a decoded frame to the picture that a player shows."""

from collections.abc import Iterator
from typing import NamedTuple

import av
import numpy as np


class Orientation(NamedTuple):
    """From stored to shown: first the flip, and then the turns."""

    flipped: bool = False  # top to bottom; with two turns, that is a mirror image
    quarter_turns: int = 0  # anticlockwise

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        stored = frame.side_data.get("DISPLAYMATRIX")
        if stored is None:
            return cls()
        matrix = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)
        return cls(bool(np.linalg.det(matrix[:2, :2]) < 0), round(frame.rotation / 90) % 4)

    def turned(self, width: int, height: int) -> tuple[int, int]:
        """The shown size of a stored picture, or the stored size of a shown one."""
        return (height, width) if self.quarter_turns % 2 else (width, height)

    def shown(self, picture: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.rot90(picture[::-1] if self.flipped else picture, self.quarter_turns))


def with_contrast(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """A thermal camera uses a narrow band of its 16 bits. Like its own viewer, we spread that over black to white."""
    band = None
    for frame in frames:
        if frame.format.name.startswith(("gray16", "gray14")):
            values = frame.to_ndarray(format="gray16le").astype(np.float32)
            own = np.quantile(values, [0.001, 0.999])
            band = own if band is None else band + 0.05 * (own - band)
            frame = av.VideoFrame.from_ndarray(np.interp(values, band, [0, 255]).astype(np.uint8), "gray")
        yield frame
