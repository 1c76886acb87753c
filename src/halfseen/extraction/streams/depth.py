"""A depth clip as HOG descriptors: of its motion images (space), its temporal maps (time), and where it changes.

After *Spatio-Temporal Information Fusion and Filtration for Human Action Recognition*, section 3.1.
"""

import math

import cv2
import numpy as np

from halfseen.core.streams import Features, StreamSpec

VIEW_PX = 48
MAP_STEPS = 32
PARTS = 4
SPACE_CELLS = (4, 4)
TIME_CELLS = (6, 4)
ORIENTATIONS = 16
BLUR_PX = 1.3
ROWS_SAMPLED = 120  # of each frame; more points would land on the same map pixels
FLOOR = 0.5  # the value of the furthest point, so that it stands out from nothing
BY_MOTION = 0.8  # the share of a clip's progress that is measured by motion, not by time
SPECS = {
    name: StreamSpec("depth", "descriptor", (maps * ORIENTATIONS * math.prod(cells),), 1.0, "hog/1")
    for name, maps, cells in (
        ("depth_space", 3, SPACE_CELLS),
        ("depth_time", 6, TIME_CELLS),
        ("depth_change", 3 * PARTS, SPACE_CELLS),
    )
}


def describe_depth(depth: np.ndarray) -> dict[str, Features]:
    """`depth` is frames x height x width, 0 where there is nobody. If that is everywhere, there are no streams."""
    views = projections(depth)
    if views is None:
        return {}
    parts = hog(views.max(1), SPACE_CELLS), hog(temporal_maps(views), TIME_CELLS), hog(change_maps(views), SPACE_CELLS)
    return {name: Features.of(spec, part[None]) for (name, spec), part in zip(SPECS.items(), parts, strict=True)}


def projections(depth: np.ndarray) -> np.ndarray | None:
    """Front, side and top x frames x pixels x pixels: how near the nearest point is, in a box around the person."""
    stride = max(1, depth.shape[1] // ROWS_SAMPLED)
    depth = np.ascontiguousarray(depth[:, ::stride, ::stride])
    found = np.flatnonzero(depth > 0)
    if not len(found):
        return None
    frame, *place = np.unravel_index(found, depth.shape)
    points = np.array([*place, depth.ravel()[found]], np.float32)
    corner, size = _box(points[:, :: len(found) // 10_000 + 1])
    shares = ((points - corner) / size).clip(0, 1)
    cells = np.minimum(shares * VIEW_PX, VIEW_PX - 1).astype(int)
    views = np.zeros((3, len(depth) * VIEW_PX**2), np.float32)
    for view, (down, across, away) in zip(views, [(0, 1, 2), (0, 2, 1), (2, 1, 0)], strict=True):
        np.maximum.at(view, (frame * VIEW_PX + cells[down]) * VIEW_PX + cells[across], FLOOR + 1 - shares[away])
    return views.reshape(3, len(depth), VIEW_PX, VIEW_PX)


def _box(points: np.ndarray) -> np.ndarray:
    """Its corner and size. It goes by the body, so that reaching out neither moves nor shrinks the rest."""
    (_, top, _, bottom), (_, _, middle, _), (nearest, _, trunk, _) = np.quantile(points, [0.001, 0.05, 0.5, 0.95], 1).T
    height = max(bottom - top, 1)
    reach = max(trunk - nearest, 1e-6)
    corner = (top - 0.3 * height, middle - 0.55 * height, nearest)
    size = (1.38 * height, 1.1 * height, 1.6 * reach)
    return np.array([corner, size], np.float32)[..., None]


def change_maps(views: np.ndarray) -> np.ndarray:
    """Where each view changes, in each part of the clip. The paper has no such maps; our default does."""
    changes = np.abs(np.diff(views, axis=1, prepend=views[:, :1])).reshape(3, views.shape[1], -1)
    parts = _triangles(PARTS * _progress(views) - 0.5 - np.arange(PARTS)[:, None])
    return np.reshape(parts @ changes, (-1, VIEW_PX, VIEW_PX))


def _progress(views: np.ndarray) -> np.ndarray:
    """How far through the clip each frame is, up to 1."""
    change = np.r_[0, np.abs(np.diff(views[0], axis=0)).sum((1, 2))]
    change = (change - np.quantile(change, 0.1)).clip(0)
    return np.cumsum(BY_MOTION * change / (change.sum() or 1) + (1 - BY_MOTION) / len(change))


def temporal_maps(views: np.ndarray) -> np.ndarray:
    """Each view's column sums and row sums, one row a moment, less their mean over the clip."""
    progress = _progress(views)
    frames = np.arange(views.shape[1])
    moments = np.interp(np.linspace(progress[0], progress[-1], MAP_STEPS), progress, frames)
    maps = _triangles(moments[:, None] - frames) @ np.concatenate([views.sum(2), views.sum(3)])
    return np.asarray(maps - maps.mean(1, keepdims=True))


def hog(maps: np.ndarray, cells: tuple[int, int]) -> np.ndarray:
    """Histograms of signed gradients (Dalal and Triggs 2005), end to end. Bins are soft, and each map is one block."""
    down, across = np.gradient(np.stack([cv2.GaussianBlur(one, (0, 0), BLUR_PX) for one in maps]), axis=(1, 2))
    turns = np.arctan2(down, across) * np.float32(ORIENTATIONS / (2 * np.pi)) + ORIENTATIONS / 2
    apart = np.abs(turns[:, None] - np.arange(ORIENTATIONS, dtype=np.float32)[:, None, None])
    votes = _triangles(np.minimum(apart, ORIENTATIONS - apart)) * np.hypot(down, across)[:, None]
    rows, columns = (
        _triangles((np.arange(pixels) + 0.5) * count / pixels - 0.5 - np.arange(count)[:, None])
        for pixels, count in zip(maps.shape[1:], cells, strict=True)
    )
    histograms = rows @ votes @ columns.T
    return np.sqrt(histograms / histograms.sum((1, 2, 3), keepdims=True).clip(1e-3)).ravel()


def _triangles(distances: np.ndarray) -> np.ndarray:
    return np.asarray((1 - np.abs(distances)).clip(0), np.float32)
