"""Things drawn in front of people, before any extractor sees the picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from halfseen.core.streams import Poses

LASTS_S = (1.5, 6.0)  # each occluder gives way to another after this long
TRAINING_SHARES = (0.15, 0.55)
SPRITE_PX = 96


@dataclass(frozen=True)
class Occlusion:
    """A repeatable way to cover a video. With a `share`, plain boxes of that size; without, all kinds of thing."""

    seed: int
    share: float | None = None  # of the people's region
    whole_picture: bool = False  # one still black box, whose share is of the picture


class Occluder:
    """Covers one video's pictures, in order. `poses`, from the clear video, say where people are."""

    def __init__(self, occlusion: Occlusion, poses: Poses, video: int) -> None:
        self.occlusion = occlusion
        self.poses = poses
        self.rng = np.random.default_rng([occlusion.seed, video])
        self._until = 0
        self._earlier: np.ndarray | None = None

    def __call__(self, picture: np.ndarray, step: int, scale: float = 1) -> np.ndarray:
        """`scale` is the picture's size over the size that the poses are measured in."""
        if step >= self._until:
            self._choose(picture, step, scale)
        centre = self._from + (self._to - self._from) * (step - self._since) / (self._until - self._since)
        left, top = np.rint(centre - np.array(self._mask.shape[::-1]) / 2).astype(int)
        covered = picture.copy()
        window = covered[max(top, 0) : max(top + len(self._mask), 0), max(left, 0) : max(left + self._mask.shape[1], 0)]
        part = np.s_[max(-top, 0) : max(-top, 0) + len(window), max(-left, 0) : max(-left, 0) + window.shape[1]]
        if window.size:
            cv2.copyTo(self._texture[part], self._mask[part], window)
        return covered

    def _choose(self, picture: np.ndarray, step: int, scale: float) -> None:
        rng = self.rng
        share = self.occlusion.share
        whole = self.occlusion.whole_picture
        lasts = len(self.poses.keypoints) if whole else self.poses.timeline.count(rng.uniform(*LASTS_S))
        self._since = step
        self._until = step + lasts
        frame = np.array(picture.shape[1::-1], float)
        low, high = (np.zeros(2), frame) if whole else self._people_region(frame, scale)
        if share is None:
            mask = _shape(rng)
            texture = _texture(rng, picture if self._earlier is None else self._earlier)
            share = rng.uniform(*TRAINING_SHARES) / mask.mean()
        else:
            mask = np.ones((1, 1), np.uint8)
            texture = rng.integers(0, 1 if whole else 256, (1, 1, 3), np.uint8)
        across = share ** rng.uniform(0.15, 0.85)
        size = np.maximum((high - low) * (across, share / across), 1)
        self._mask = cv2.resize(mask, np.rint(size).astype(int), interpolation=cv2.INTER_NEAREST)
        self._texture = cv2.resize(texture, self._mask.shape[::-1])
        self._from, self._to = low + size / 2 + rng.random((2, 2)) * (high - low - size)
        motion = 0 if whole else rng.random()
        if motion < 0.3:
            self._to = self._from
        elif motion > 0.85 and self.occlusion.share is None:  # passes right across, as a colleague would
            self._from[0], self._to[0] = rng.permutation([low[0] - size[0] / 2, high[0] + size[0] / 2])
        self._earlier = picture

    def _people_region(self, frame: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
        """The box that people and their reach take up while this occluder lasts; the whole picture without them."""
        span = slice(self._since, self._until)
        joints = self.poses.keypoints[span][self.poses.confidence[span] > 0.5] * scale
        if not len(joints):
            return np.zeros(2), frame
        low, high = np.quantile(joints, [0.002, 0.998], axis=0)
        half = np.maximum((high - low) * 0.55, 0.45 * (high - low).max())  # an arm span is about a height
        return ((low + high) / 2 - half).clip(0, frame - 2), ((low + high) / 2 + half).clip(2, frame)


def _shape(rng: np.random.Generator) -> np.ndarray:
    y, x = np.mgrid[-1 : 1 : SPRITE_PX * 1j, -1 : 1 : SPRITE_PX * 1j]
    match rng.choice(["box", "oval", "polygon", "blob", "slats"], p=[0.25, 0.2, 0.25, 0.2, 0.1]):
        case "box":
            inside = np.ones_like(x, bool)
        case "oval":
            inside = x**2 + y**2 < 1
        case "polygon":
            sides = rng.integers(3, 7)
            angles = (np.arange(sides) + rng.random() + rng.uniform(-0.2, 0.2, sides)) * 2 * np.pi / sides
            inside = np.all([x * np.cos(a) + y * np.sin(a) < rng.uniform(0.6, 0.9) for a in angles], 0)
        case "blob":
            inside = x**2 + y**2 < 0.8 + 0.25 * cv2.resize(rng.normal(size=(5, 5)), x.shape, interpolation=2)
        case _:
            inside = np.sin((x if rng.random() < 0.5 else y) * rng.uniform(5, 12)) > rng.uniform(-0.7, 0)
    return inside.astype(np.uint8)


def _texture(rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
    colours = rng.uniform(0, 255, (2, 1)) + rng.normal(0, rng.uniform(0, 90), (2, 3))
    match rng.choice(["plain", "noise", "stripes", "piece"], p=[0.2, 0.25, 0.15, 0.4]):
        case "plain":
            texture = colours[:1, None]
        case "noise":
            cells = round(2 ** rng.uniform(1, 6))
            texture = colours[0] + rng.normal(0, rng.uniform(5, 60), (cells, cells, rng.choice([1, 3])))
        case "stripes":
            phase = np.tensordot(rng.normal(0, 0.3, 2), np.indices((SPRITE_PX, SPRITE_PX)), 1)
            texture = colours[(np.sin(phase) > 0).astype(int)]
        case _:
            side = round(min(picture.shape[:2]) * rng.uniform(0.25, 0.8))
            top, left = rng.integers(0, np.array(picture.shape[:2]) - side + 1)
            texture = np.rot90(picture[top : top + side, left : left + side, rng.permutation(3)], int(rng.integers(4)))
    return np.ascontiguousarray(texture.clip(0, 255), np.uint8)
