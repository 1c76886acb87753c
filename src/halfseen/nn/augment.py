"""Random changes to footage, so that few examples stand for many. Each applies to every stream of its kind."""

import numpy as np
import torch
from torch import Tensor

from halfseen.core.skeleton import Skeleton
from halfseen.nn.batch import Signal
from halfseen.nn.inputs import InputSpec
from halfseen.nn.steps import Steps, people_in

# Spreads
SHEAR = 0.12
TURN_RADIANS = 0.5
JITTER = 0.06  # of the body's size
SHIFT = 0.3  # likewise
GRID_SHIFT = 0.1
GRID_GAIN = 0.2
# Chances
GRID_COVERED = 0.7
POSE_DAMAGED = 0.4
MODALITY_LOST = 0.05


def mixed(x: Tensor, shares: Tensor) -> Tensor:
    """Each sample of a batch with that share of its neighbour blended in (mixup: Zhang et al. 2018)."""
    return torch.addcmul(x, shares, x.roll(1, 0) - x)


def hidden_joints(skeleton: Skeleton, kind: str, share: float, frames: int, rng: np.random.Generator) -> np.ndarray:
    """Frames x joints: that `share` of `random-joints` or of `limbs` throughout, or for `dropout`, in each frame."""
    size = frames, len(skeleton.joints)
    if kind == "dropout":
        return rng.random(size) < share
    choose = skeleton.limb if kind == "limbs" else skeleton.scatter
    return np.broadcast_to(choose(round(share * size[1]), rng), size)


def reshaped(piece: Steps, name: str, rng: np.random.Generator, strength: float = 1) -> Steps:
    """The poses of that `name` in another build, seen from a slightly different place. `strength` scales it all."""
    keypoints, confidence = poses = piece.streams[name]
    points = keypoints[confidence > 0]
    if not len(points):
        return piece
    centre = points.mean(0)
    coordinates = len(centre)
    transform = np.eye(coordinates) + rng.normal(0, strength * SHEAR, (coordinates, coordinates))
    if coordinates == 3:
        angle = rng.normal(0, strength * TURN_RADIANS)
        transform = transform @ [[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]]
    offsets = rng.normal(0, JITTER, keypoints.shape[1:]) + rng.normal(0, SHIFT, coordinates)
    turned = (keypoints - centre).reshape(-1, coordinates) @ transform.astype(np.float32)
    shift = (centre + _body_spread(poses) * strength * offsets).astype(np.float32)
    return piece.with_stream(name, values=turned.reshape(keypoints.shape) + shift)


def with_bystander(piece: Steps, name: str, idle: Steps, rng: np.random.Generator) -> Steps:
    """Somebody alone gets company: the person of the one `idle` step, standing by or going past."""
    own = piece.streams[name]
    other = idle.streams[name]
    if len(people_in(own)) != 1 or len(person := people_in(other)) != 1:
        return piece
    path = np.zeros((len(piece), 1, 1, own.values.shape[-1]), np.float32)
    path[:, 0, 0, 0] = _body_spread(other) * (rng.normal(0, 3) + rng.normal(0, 0.1) * np.arange(len(piece)))
    keypoints = np.concatenate([own.values, other.values[:, person] + path], 1)
    confidence = np.concatenate([own.confidence, other.confidence[:, person].repeat(len(piece), 0)], 1)
    return piece.with_stream(name, values=keypoints, confidence=confidence)


def reframed(piece: Steps, name: str, shape: tuple[int, ...], elsewhere: Steps, rng: np.random.Generator) -> Steps:
    """Shift and zoom a grid of that `shape`, and cover a block of it with stillness or with cells from `elsewhere`."""
    cells = np.array(shape[:2])
    zooms = np.exp(rng.normal(0, GRID_SHIFT, 2))
    shifts = rng.normal(0, GRID_SHIFT * cells / 2)
    down, across = map(_resampling, cells, zooms, shifts)
    grid = piece.streams[name].values.astype(np.float32) ** 2  # a grid holds square roots
    grid = down @ grid.reshape(len(piece), cells[0], -1)
    grid = np.sqrt(across @ grid.reshape(len(piece), *shape))
    grid *= np.exp(rng.normal(0, GRID_GAIN))
    if rng.random() < GRID_COVERED:
        height, width = size = np.rint(rng.uniform(0.25, 0.75, 2) * cells).astype(int)
        here, there = (np.s_[:, y : y + height, x : x + width] for y, x in rng.integers(cells - size + 1, size=(2, 2)))
        grid[here] = elsewhere.streams[name].values.reshape(grid.shape)[there] if rng.random() < 0.6 else 0
    return piece.with_stream(name, values=grid.reshape(len(piece), -1))


def damaged(piece: Steps, spec: InputSpec, rng: np.random.Generator) -> Steps:
    """Sometimes hide joints at random, hide a limb, or lose a whole modality for a while."""
    share = rng.uniform(0.05, 0.75)
    outage = np.abs(np.arange(len(piece)) - rng.uniform(0, len(piece))) < 20 * share
    for modality in dict.fromkeys(stream.modality for stream in spec.streams.values() if not stream.skeleton):
        if rng.random() < MODALITY_LOST:
            for name in spec.of_modality(modality):
                piece = _hiding(piece, name, outage)
            return piece
    for name, stream in spec.streams.items():
        if stream.skeleton and rng.random() < POSE_DAMAGED:
            kind = rng.choice(["dropout", "random-joints", "limbs", "outage"])
            hidden = outage if kind == "outage" else hidden_joints(stream.skeleton, kind, share, len(piece), rng)
            piece = _hiding(piece, name, hidden.reshape(len(piece), 1, -1))
    return piece


def _hiding(piece: Steps, name: str, hidden: np.ndarray) -> Steps:
    confidence = piece.streams[name].confidence
    return piece.with_stream(name, confidence=(confidence.T * ~hidden.T).T)


def _resampling(cells: int, zoom: float, shift: float) -> np.ndarray:
    centres = np.arange(cells) - (cells - 1) / 2
    return np.asarray((1 - np.abs(centres[:, None] * zoom + shift - centres)).clip(0), np.float32)


def _body_spread(poses: Signal[np.ndarray]) -> float:
    """How far the joints of the best-seen body lie from their mean, along its longest axis."""
    keypoints, confidence = poses
    best = np.unravel_index(confidence.sum(2).argmax(), confidence.shape[:2])
    return float(keypoints[best][confidence[best] > 0].std(0).max())
