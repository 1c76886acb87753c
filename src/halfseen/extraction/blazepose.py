"""BlazePose (Bazarevsky et al. 2020): a detector that proposes people by their faces, and a landmark network."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from halfseen.extraction.runtime import Network, core, ov
from halfseen.extraction.weights import POSE_DETECTOR, POSE_LANDMARKS

JOINTS = 33
DETECTOR_PX = 224
LANDMARKS_PX = 256
HEATMAP_CELLS = 64
MARGIN = 1.25
LIMBS = np.array([(7, 8), (11, 12), (13, 14), (15, 16), (23, 24), (25, 26), (27, 28)])  # left, right
ANCHORS = np.array(
    [
        ((column + 0.5) / cells, (row + 0.5) / cells)
        for cells, per_cell in ((28, 2), (14, 2), (7, 6))
        for row in range(cells)
        for column in range(cells)
        for _ in range(per_cell)
    ]
)


class Square(NamedTuple):
    """A turned square of the picture, in pixels."""

    x: float
    y: float
    side: float
    angle: float = 0.0  # radians, clockwise

    @classmethod
    def around_body(cls, hip: np.ndarray, crown: np.ndarray) -> "Square":
        dx, dy = crown - hip
        return cls(hip[0], hip[1], max(2 * MARGIN * np.hypot(dx, dy), 1), np.arctan2(dx, -dy))

    def to_picture(self) -> np.ndarray:
        """The 2 x 3 affine map from the unit square."""
        cos = self.side * np.cos(self.angle)
        sin = self.side * np.sin(self.angle)
        return np.array([[cos, -sin, self.x - (cos - sin) / 2], [sin, cos, self.y - (sin + cos) / 2]])

    def place(self, points: np.ndarray) -> np.ndarray:
        transform = self.to_picture()
        return points @ transform[:, :2].T + transform[:, 2]

    def crop(self, picture: np.ndarray, size_px: int, border: int) -> np.ndarray:
        transform = self.to_picture() / (size_px, size_px, 1)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, transform, (size_px, size_px), flags=flags, borderMode=border)


@dataclass(frozen=True)
class Body:
    joints: np.ndarray  # 33 x 2, in pixels
    visibility: np.ndarray
    score: float  # that this is a person at all
    square: Square  # where to look for them next


class BlazePose:
    def __init__(self) -> None:
        self._detector = Network(_graph, POSE_DETECTOR, (0, 1), 127.5, 127.5)
        # Leaving out the segmentation mask nearly halves the landmark network's time.
        self._landmarks = Network(_graph, POSE_LANDMARKS, (0, 1, 3), 0, 255)

    def detect(self, picture: np.ndarray, within: Square, least_score: float) -> list[Square]:
        """Squares that may hold a person, likeliest first."""
        values, logits = self._detector(within.crop(picture, DETECTOR_PX, cv2.BORDER_CONSTANT))
        scores = _sigmoid(logits[:, 0])
        order = np.flatnonzero(scores >= least_score)
        order = order[np.argsort(-scores[order])]
        points = values[order].reshape(-1, 6, 2) / DETECTOR_PX  # face centre, face size, hip, crown, ...
        points[:, [0, 2, 3]] += ANCHORS[order, None]
        scores = scores[order]
        squares = []
        while len(points):
            same = _box_iou(points[:, 0], points[:, 1]) > 0.3
            same[0] = True
            squares.append(Square.around_body(*within.place(np.average(points[same, 2:4], 0, scores[same]))))
            points = points[~same]
            scores = scores[~same]
        return squares

    def body(self, picture: np.ndarray, square: Square, mirrored: bool = False) -> Body:
        crop = square.crop(picture, LANDMARKS_PX, cv2.BORDER_REPLICATE)
        values, score, heatmaps = self._landmarks(cv2.flip(crop, 1) if mirrored else crop)
        values = values.reshape(-1, 5)
        points = _refined(values[:, :2] / LANDMARKS_PX, heatmaps)
        points = square.place(points * (-1, 1) + (1, 0) if mirrored else points)
        following = Square.around_body(points[JOINTS], points[JOINTS + 1])
        return Body(points[:JOINTS], _sigmoid(values[:JOINTS, 3]), float(score[0]), following)

    def doubt(self, picture: np.ndarray, body: Body) -> float:
        """How far the limbs move, in sides of the body's square, when looked at again in a mirror.

        The network is often sure that a chair is a person, but it seldom sees the same person in the chair twice.
        """
        again = self.body(picture, body.square._replace(side=1.1 * body.square.side), mirrored=True)
        weights = body.visibility[LIMBS].ravel() + 1e-3
        moves = [np.linalg.norm(body.joints[LIMBS] - again.joints[pairs], axis=-1) for pairs in (LIMBS, LIMBS[:, ::-1])]
        return min(np.average(move.ravel(), weights=weights) for move in moves) / body.square.side


def _graph(weights: Path, outputs: tuple[int, ...], mean: float, scale: float) -> ov.Model:
    whole = core.read_model(weights)
    steps = ov.preprocess.PrePostProcessor(ov.Model([whole.get_results()[i] for i in outputs], whole.get_parameters()))
    steps.input().tensor().set_element_type(ov.Type.u8)
    steps.input().preprocess().convert_element_type(ov.Type.f32).mean(mean).scale(scale)
    return steps.build()


def _refined(points: np.ndarray, heatmaps: np.ndarray) -> np.ndarray:
    """Move each point to the weighted mean of the 7 x 7 heatmap cells around it, if they hold a clear peak."""
    cells = np.floor(points * HEATMAP_CELLS).astype(int)[..., None] + np.arange(-3, 4)
    inside = (cells >= 0) & (cells < HEATMAP_CELLS)
    columns, rows = cells.clip(0, HEATMAP_CELLS - 1).transpose(1, 0, 2)
    heat = _sigmoid(heatmaps[rows[:, :, None], columns[:, None], np.arange(len(points))[:, None, None]])
    heat *= inside[:, 1, :, None] & inside[:, 0, None]
    means = np.c_[(heat.sum(1) * columns).sum(1), (heat.sum(2) * rows).sum(1)] / heat.sum((1, 2))[:, None].clip(1e-9)
    clear = (heat.max((1, 2)) >= 0.5) & inside[:, :, 3].all(1)
    return np.where(clear[:, None], means / HEATMAP_CELLS, points)


def _box_iou(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Of each box with the first."""
    low = centres - sizes / 2
    high = centres + sizes / 2
    shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(1)
    return shared / (sizes.prod(1) + sizes[0].prod() - shared).clip(1e-9)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-50, 50)))
