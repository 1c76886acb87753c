"""Takes the room out of a fixed camera's depth clip, and leaves whoever moves in it.

The work is on nearness, 1 / depth, in which any flat surface is a straight line along each row of the picture.
"""

import cv2
import numpy as np

FRAMES_SAMPLED = 15
COLUMNS_SAMPLED = 80
LINES_TRIED = 40  # in each row
LEAST_SURFACE = 1 / 3  # of a row's width, which a wall or floor fills and a person who stands still does not
LEAST_ROWS = 0.1  # the share of rows with a surface, below which the camera has removed the room already
MOST_PERSON = 0.6  # of the picture, or of a row, that somebody close to the camera may fill
MOST_NOISE = 0.1  # of the distance
ROUGHNESS = 0.015  # of a surface's distance, beyond the sensor's noise
MOVEMENT = 0.05  # a pixel has moved when it is this much nearer than at other times
BEHIND = 1.2  # times the distance of the furthest moving parts: where the person ends and furniture begins
SPECK = np.ones((3, 3), np.uint8)


def without_background(depth: np.ndarray) -> np.ndarray | None:
    """`depth`, frames x height x width, with 0 everywhere but on the person. None if it is too noisy to tell.

    A clip with no room in it is returned as it is.
    """
    frames = depth[:: -(-len(depth) // FRAMES_SAMPLED)]
    filled = (frames[:, :, :: depth.shape[2] // COLUMNS_SAMPLED + 1] > 0).mean((0, 2))  # the share of each row
    if (filled > LEAST_SURFACE).mean() < LEAST_ROWS or min(depth.shape[1:]) < len(SPECK):
        return depth
    sample = _nearness(frames)
    ranked = np.sort(sample, axis=0)
    still = ranked[len(ranked) // 2]
    noise = _noise(sample[0])
    if np.median(noise) > MOST_NOISE * np.median(sample[sample > 0]):
        return None
    surface = _surfaces(still, noise)
    if filled.mean() < MOST_PERSON and (surface.any(1) & (filled > MOST_PERSON)).mean() < LEAST_ROWS:
        return depth

    def off_surfaces(nearness: np.ndarray) -> np.ndarray:
        return (nearness > 0) & (np.abs(nearness - surface) > ROUGHNESS * surface + 3 * noise)

    standing = np.array([_without_specks(off_surfaces(frame)) for frame in sample])
    furthest = ranked[len(ranked) // 5]  # not the very furthest, since a sensor drops pixels
    moving = np.array([_without_specks(frame > (1 + MOVEMENT) * furthest + 3 * noise) for frame in sample]) & standing
    if not moving.any():
        moving = standing
    if not moving.any():
        return np.zeros_like(depth)
    least_nearness = np.quantile(sample[moving], 0.1) / BEHIND
    reached = _joined_to(moving.sum(0), (standing & (sample > least_nearness)).any(0))
    result = np.zeros_like(depth)
    for frame, kept in zip(depth, result, strict=True):
        nearness = _nearness(frame)
        candidates = off_surfaces(nearness) & (nearness > least_nearness)
        solid = _joined_to(reached, _without_specks(candidates), least_share=0)
        np.copyto(kept, frame, where=candidates & cv2.dilate(solid.view(np.uint8), SPECK).view(bool))
    return result


def _nearness(depth: np.ndarray) -> np.ndarray:
    """0 where the sensor saw nothing."""
    return np.divide(1, depth, out=np.zeros(depth.shape, np.float32), where=depth > 0, dtype=np.float32)


def _noise(nearness: np.ndarray) -> np.ndarray:
    """Its standard deviation in each row, from the differences between neighbours."""
    seen = (nearness[:, 1:] > 0) & (nearness[:, :-1] > 0)
    differences = np.sort(np.where(seen, np.abs(np.diff(nearness)), np.inf))
    medians = np.take_along_axis(differences, seen.sum(1, keepdims=True) // 2, 1)
    return np.nan_to_num(medians, posinf=0)  # such a median is 0.95 deviations


def _surfaces(still: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For each row, the line that most of it lies on, by RANSAC. 0 where no line fits enough of it."""
    width = still.shape[1]
    columns = np.linspace(0, width - 1, COLUMNS_SAMPLED).astype(int)
    rng = np.random.default_rng(0)
    left = rng.integers(0, width * 2 // 3, LINES_TRIED)
    right = rng.integers(left + max(width // 3, 1), width)
    slopes = (still[:, right] - still[:, left]) / (right - left).astype(np.float32)  # rows x lines
    starts = still[:, left] - slopes * left.astype(np.float32)
    values = still[:, None, columns]
    errors = np.abs(starts[..., None] + slopes[..., None] * columns.astype(np.float32) - values)
    fits = (values > 0) & (errors < ROUGHNESS * values + 2 * noise[..., None])  # rows x lines x columns
    surface = np.zeros_like(still)
    for row, on_line in enumerate(fits[np.arange(len(fits)), fits.sum(2).argmax(1)]):
        if on_line.mean() > LEAST_SURFACE:
            on = columns[on_line]
            across = on - on.mean()
            slope = across @ still[row, on] / (across @ across)
            surface[row] = still[row, on].mean() + slope * (np.arange(width) - on.mean())
    return surface


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """By each pixel's neighbours' majority, which also bridges the pixels that a sensor drops."""
    return np.asarray(cv2.medianBlur(mask.view(np.uint8), 5), bool)


def _joined_to(weights: np.ndarray, mask: np.ndarray, least_share: float = 0.1) -> np.ndarray:
    """The connected parts of `mask` that hold over `least_share` as much of `weights` as the heaviest part does."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    held = np.bincount(parts[mask], weights[mask], count)
    return np.asarray((held > least_share * held.max())[parts])
