"""A depth clip of a person alone, as a camera would give it with the room in view."""

import numpy as np

ROOMS = {
    "wall": {"floor": False, "noise": 0},
    "wall, floor and noise": {},
    "close, slanted wall": {"wall": 1.2, "slant": 0.1},
    "furniture": {"furniture": True, "wall": 1.8},
    "wall out of range": {"wall": np.inf},
}


def in_room(depth, rng, wall=1.5, slant=0.0, floor=True, furniture=False, noise=0.005):
    """`wall` is its distance and `noise` the sensor's deviation, both in the person's distances."""
    _, height, width = depth.shape
    distance = np.median(depth[depth > 0])
    rows, columns = np.mgrid[:height, :width]
    room = wall * distance / (1 + slant * (columns / width - 0.5))
    if floor:  # seen from the height of the person's middle
        top, feet = np.flatnonzero(np.median(depth, axis=0).any(1))[[0, -1]]
        below = (rows - (top + feet) / 2).clip(1e-3) / ((feet - top) / 2)
        room = np.minimum(room, distance / below)
    if furniture:  # a cupboard partly behind the person, and a stand beside them
        behind = (rows > 0.3 * height) & (columns > 0.5 * width) & (columns < 0.75 * width)
        beside = (rows > 0.5 * height) & (columns > 0.03 * width) & (columns < 0.13 * width)
        room = np.minimum(room, np.select([behind, beside], [1.4 * distance, distance], np.inf))
    scene = np.where(depth > 0, depth, np.where(room < 2.5 * distance, room, 0)).astype(np.float32)
    if noise:  # it grows with the square of the distance, and some pixels drop out
        scene += rng.standard_normal(scene.shape, np.float32) * noise * scene**2 / distance
        scene[rng.random(scene.shape, np.float32) < 0.01] = 0
    return scene.round().astype(np.uint16)
