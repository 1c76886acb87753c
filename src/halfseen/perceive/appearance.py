"""What the close-up looks like, from DINOv2, and how its parts move, from optical flow.

Looks change slowly but need detail, so DINOv2 sees a sharp picture now and then. Motion is cheap and is measured at
every step: a still-image network cannot tell a swipe to the left from one to the right.
"""

from collections import deque
from concurrent.futures import Executor, Future

import cv2
import numpy as np

from halfseen.perceive import backbones
from halfseen.perceive.blazepose import Square
from halfseen.perceive.dinov2 import PATCH_PX, PATCHES
from halfseen.perceive.identity import LOOK_CHANNELS, MOTION_CELLS, Extractor
from halfseen.perceive.view import View

BODY_PATCHES = np.s_[3:13, 5:11]
HAND_SPREAD_PATCHES = 1.0
FLOW_PX, GREY_LEVELS = 84, 32
BLANK_SPREAD = 1.5  # grey levels: the lights are off or the lens is covered
MOST_WAITING = 8


def backbone(extractor: Extractor, device: str) -> backbones.Backbone:
    return backbones.backbone(backbones.DEFAULT, device, with_patches=extractor.tokens > 1)


class Appearance:
    """Gathers one film's features. DINOv2 runs on `pool`, while the caller goes on decoding and tracking."""

    def __init__(self, extractor: Extractor, pool: Executor, device: str) -> None:
        self._extractor, self._pool, self._backbone = extractor, pool, backbone(extractor, device)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._view = View()
        self._previous: np.ndarray | None = None
        self._waiting: deque[Future[np.ndarray]] = deque()
        self._look_age = extractor.look_every  # in steps
        self._steps: list[tuple[Future[np.ndarray], np.ndarray]] = []  # looks and motion

    def add(self, picture: np.ndarray, people: list[Square], wrists: np.ndarray, cut: bool) -> None:
        if self._previous is None or self._previous.shape != picture.shape:
            self._previous, cut = picture, True
        self._view.follow(picture, people, cut)
        if cut or self._look_age == self._extractor.look_every:
            close_up, self._look_age = self._view.crop(picture, PATCHES * PATCH_PX), 0
            self._waiting.append(self._pool.submit(self._look, close_up, self._view.shares(picture, wrists)))
        if len(self._waiting) > MOST_WAITING:
            self._waiting.popleft().result()
        self._steps.append((self._waiting[-1], self._motion(picture, self._previous)))
        self._previous, self._look_age = picture, self._look_age + 1

    def take(self) -> np.ndarray:
        """The features of the steps since the last take."""
        steps, self._steps = self._steps, []
        values = np.array([np.r_[look.result(), motion] for look, motion in steps], np.float16)
        return values.reshape(-1, self._extractor.channels)

    def _look(self, close_up: np.ndarray, wrists: np.ndarray) -> np.ndarray:
        if cv2.meanStdDev(close_up)[1].max() < BLANK_SPREAD:
            return np.zeros(self._extractor.tokens * LOOK_CHANNELS, np.float16)
        tokens = self._backbone(close_up)
        looks = [tokens[0]]
        if self._extractor.tokens > 1:
            patches, places = tokens[1:].reshape(PATCHES, PATCHES, -1), np.indices((PATCHES, PATCHES)).T + 0.5
            distances = np.linalg.norm(places[:, :, None] - PATCHES * wrists, axis=-1) / HAND_SPREAD_PATCHES
            near_hands = np.exp(-(distances**2) / 2).sum(-1) + 1e-4  # without hands, the whole close-up
            looks += [patches[BODY_PATCHES].mean((0, 1)), np.tensordot(near_hands / near_hands.sum(), patches)]
        return np.concatenate(looks).astype(np.float16)

    def _motion(self, picture: np.ndarray, previous: np.ndarray) -> np.ndarray:
        """For each cell: flow across, flow down and change of brightness, each split into its two signs."""
        now, before = (cv2.cvtColor(self._view.crop(x, FLOW_PX), cv2.COLOR_RGB2GRAY) for x in (picture, previous))
        signed = np.dstack([self._flow.calc(now, before, None), (now.astype(np.float32) - before) / GREY_LEVELS])
        cells = [cv2.resize(x.clip(0), (MOTION_CELLS,) * 2, interpolation=cv2.INTER_AREA) for x in (signed, -signed)]
        return np.sqrt(np.dstack(cells)).ravel().astype(np.float16)
