"""Random changes to a piece of footage, so that few examples stand for many."""

from dataclasses import replace

import numpy as np

from halfseen.learn.detection.steps import Steps
from halfseen.nn.detector import Shape
from halfseen.perceive.identity import LOOK_CHANNELS, MOTION_CELLS

SHEAR, TURN_RADIANS, JITTER, SHIFT = 0.12, 0.5, 0.06, 0.3  # spreads; the last two are shares of the body's
MOTION_SHIFT, MOTION_GAIN = 0.1, 0.2
MOTION_COVERED, POSE_DAMAGED, RGB_LOST = 0.7, 0.4, 0.05  # chances


def reshaped(piece: Steps, rng: np.random.Generator) -> Steps:
    """Poses of another build, seen from a slightly different place."""
    points = piece.keypoints[piece.confidence > 0]
    if not len(points):
        return piece
    centre, size, coordinates = points.mean(0), _body_spread(piece), points.shape[1]
    transform = np.eye(coordinates) + rng.normal(0, SHEAR, (coordinates, coordinates))
    if coordinates == 3:
        angle = rng.normal(0, TURN_RADIANS)
        transform = transform @ [[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]]
    offsets = rng.normal(0, JITTER, piece.keypoints.shape[1:]) + rng.normal(0, SHIFT, coordinates)
    moved = (piece.keypoints - centre).reshape(-1, coordinates) @ transform.astype(np.float32)
    return replace(piece, keypoints=moved.reshape(piece.keypoints.shape) + (centre + size * offsets).astype(np.float32))


def with_bystander(piece: Steps, idle: Steps, rng: np.random.Generator) -> Steps:
    """Somebody alone gets company: the person of the one `idle` step, standing by or going past."""
    if len(piece.people()) != 1 or len(person := idle.people()) != 1:
        return piece
    path = np.zeros((len(piece), 1, 1, piece.keypoints.shape[-1]), np.float32)
    path[:, 0, 0, 0] = _body_spread(idle) * (rng.normal(0, 3) + rng.normal(0, 0.1) * np.arange(len(piece)))
    keypoints = np.concatenate([piece.keypoints, idle.keypoints[:, person] + path], 1)
    confidence = np.concatenate([piece.confidence, idle.confidence[:, person].repeat(len(piece), 0)], 1)
    return replace(piece, keypoints=keypoints, confidence=confidence)


def with_motion_varied(piece: Steps, elsewhere: Steps, rng: np.random.Generator) -> Steps:
    """Reframe the grid of motion, and cover a block of it with stillness or with motion from `elsewhere`."""
    cells = np.arange(MOTION_CELLS) - (MOTION_CELLS - 1) / 2
    sources = cells * np.exp(rng.normal(0, MOTION_SHIFT, (2, 1))) + rng.normal(0, MOTION_SHIFT * len(cells) / 2, (2, 1))
    down, across = (1 - np.abs(sources[..., None] - cells)).clip(0).astype(np.float32)
    grid = _grid(piece).astype(np.float32) ** 2  # the features are square roots
    grid = np.sqrt(across @ (down @ grid.reshape(len(grid), len(cells), -1)).reshape(grid.shape))
    grid *= np.exp(rng.normal(0, MOTION_GAIN))
    if rng.random() < MOTION_COVERED:
        size = np.rint(rng.uniform(0.25, 0.75, 2) * len(cells)).astype(int)
        here, there = (
            np.s_[:, y : y + size[0], x : x + size[1]] for y, x in rng.integers(len(cells) - size + 1, size=(2, 2))
        )
        grid[here] = _grid(elsewhere)[there] if rng.random() < 0.6 else 0
    return replace(piece, rgb=np.hstack([piece.rgb[:, :LOOK_CHANNELS], grid.reshape(len(grid), -1)]))


def damaged(piece: Steps, shape: Shape, rng: np.random.Generator) -> Steps:
    """Sometimes hide joints at random, hide a limb, or lose a whole stream for a while."""
    size, share = piece.confidence.shape, rng.uniform(0.05, 0.75)
    outage = np.abs(np.arange(len(piece)) - rng.uniform(0, len(piece))) < 20 * share
    if rng.random() < RGB_LOST:
        return replace(piece, rgb_seen=piece.rgb_seen & ~outage)
    if not shape.skeleton or rng.random() > POSE_DAMAGED:
        return piece
    match rng.integers(4):
        case 0:
            hidden = rng.random(size, np.float32) < share
        case 1:
            hidden = rng.random(size[1:]) < share
        case 2:
            hidden = shape.skeleton.limb(round(share * size[2]), rng)
        case _:
            hidden = outage[:, None, None]
    return replace(piece, confidence=piece.confidence * ~hidden)


def _grid(piece: Steps) -> np.ndarray:
    return piece.rgb[:, LOOK_CHANNELS:].reshape(len(piece), MOTION_CELLS, MOTION_CELLS, -1)


def _body_spread(piece: Steps) -> float:
    """How far the joints of the best-seen body lie from their mean, along its longest axis."""
    best = np.unravel_index(piece.confidence.sum(2).argmax(), piece.confidence.shape[:2])
    return float(piece.keypoints[best][piece.confidence[best] > 0].std(0).max())
