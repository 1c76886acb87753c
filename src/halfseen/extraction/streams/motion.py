"""How the parts of a close-up move. A still-image network cannot tell a swipe to the left from one to the right."""

import threading

import cv2
import numpy as np

from halfseen.core.streams import StreamSpec
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.crop import CloseUp
from halfseen.extraction.streams.base import Extractor, is_blank

CELLS = 6
FLOW_PX = 84
GREY_LEVELS = 32

_own = threading.local()


class Motion(Extractor):
    """For each cell: flow across, flow down and change of brightness, each split into its two signs."""

    spec = StreamSpec("rgb", "grid", (CELLS, CELLS, 6), TIMELINE.rate_hz, "flow/1")

    def __call__(self, close_up: CloseUp) -> np.ndarray | None:
        picture = close_up.now(FLOW_PX)
        if is_blank(picture):
            return None
        now = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        before = cv2.cvtColor(close_up.before(FLOW_PX), cv2.COLOR_RGB2GRAY)
        brightening = (now.astype(np.float32) - before) / GREY_LEVELS
        signed = np.dstack([_flow(now, before), brightening]) * close_up.own_part(FLOW_PX)
        cells = [cv2.resize(x.clip(0), (CELLS, CELLS), interpolation=cv2.INTER_AREA) for x in (signed, -signed)]
        return np.sqrt(np.dstack(cells))


def change_by_cell(grid: np.ndarray) -> np.ndarray:
    """How much each cell's brightness changes, from steps of the stream. Flow spills over into plain surroundings."""
    return np.asarray(np.square(grid[..., 2::3], dtype=np.float32).sum(-1))


def _flow(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    if not hasattr(_own, "flow"):
        _own.flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
        _own.flow.setFinestScale(0)
    return np.asarray(_own.flow.calc(now, before, None))
