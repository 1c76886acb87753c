"""What a close-up looks like to an image model. That changes slowly but needs detail, so it looks only now and then."""

import math

import numpy as np

from halfseen.core.streams import StreamSpec
from halfseen.extraction.backbones import backbone, describe
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.crop import CloseUp
from halfseen.extraction.streams.base import Extractor, Options, is_blank

CLIP_TOKENS = 3  # the class token, the mean patch of the body, and the mean patch at the hands
BODY_DOWN = (3 / 16, 13 / 16)  # shares of the close-up
BODY_ACROSS = (5 / 16, 11 / 16)
HAND_SPREAD = 1 / 16


class Appearance(Extractor):
    is_slow = True

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        model = describe(options.backbone)
        self._size_px = model.size_px
        self.every = 2 if options.for_clips else 4
        self.spec = appearance_spec(model.identity + "-parts" * options.for_clips, model.width)

    def load(self, device: str) -> None:
        self._backbone = backbone(self.options.backbone, device, self.options.for_clips)

    def __call__(self, close_up: CloseUp) -> np.ndarray | None:
        picture = close_up.now(self._size_px)
        if is_blank(picture):
            return None
        tokens = self._backbone(picture)
        if not self.options.for_clips:
            return tokens[:1].copy()
        side = math.isqrt(len(tokens) - 1)
        patches = tokens[1:].reshape(side, side, -1)
        return np.stack([tokens[0], _at_body(patches), _at_hands(patches, close_up.wrists)])


def appearance_spec(model: str, width: int) -> StreamSpec:
    """For tokens of that `width`. The name of the `model` ends in -parts if it gives those for clips."""
    tokens = CLIP_TOKENS if model.endswith("-parts") else 1
    return StreamSpec("rgb", "embedding", (tokens, width), TIMELINE.rate_hz, f"{model}/1")


def _at_body(patches: np.ndarray) -> np.ndarray:
    rows, columns = (
        slice(math.floor(low * len(patches)), math.ceil(high * len(patches))) for low, high in (BODY_DOWN, BODY_ACROSS)
    )
    return np.asarray(patches[rows, columns].mean((0, 1)))


def _at_hands(patches: np.ndarray, wrists: np.ndarray) -> np.ndarray:
    places = (np.indices(patches.shape[:2]).T + 0.5) / len(patches)
    distances = np.linalg.norm(places[:, :, None] - wrists, axis=-1) / HAND_SPREAD
    weights = np.exp(-(distances**2) / 2).sum(-1) + 1e-4  # without hands, the whole close-up
    return np.tensordot(weights / weights.sum(), patches)
