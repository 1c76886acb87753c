"""What every extractor takes and gives."""

from typing import NamedTuple

import cv2
import numpy as np

from halfseen.core.region import WHOLE_PICTURE
from halfseen.core.streams import StreamSpec
from halfseen.extraction.backbones import DEFAULT
from halfseen.extraction.crop import CloseUp
from halfseen.formats.model_card import Tracking

BLANK_SPREAD = 1.5  # grey levels: the lights are off or the lens is covered


class Options(NamedTuple):
    backbone: str = DEFAULT
    for_clips: bool = False  # they are short, so an extractor can look harder
    tracking: Tracking = "wary"
    focus: tuple[float, float, float, float] = WHOLE_PICTURE  # of the scene's close-up, while nobody is in sight


class Extractor:
    """Turns a close-up into one step of a stream. It keeps nothing between steps, so any thread may call it."""

    spec: StreamSpec
    every = 1  # steps between calls, for which the last values are held
    is_slow = False  # whether it should run on another thread, beside decoding and tracking

    def __init__(self, options: Options) -> None:
        self.options = options

    def load(self, device: str) -> None:
        """Get ready to run on `device`."""

    def __call__(self, close_up: CloseUp) -> np.ndarray | None:
        """Values in the spec's shape, or None if there is nothing to see."""
        raise NotImplementedError


def is_blank(picture: np.ndarray) -> bool:
    return bool(cv2.meanStdDev(picture)[1].max() < BLANK_SPREAD)
