"""A jointed worker who goes through a few actions in random order."""

from dataclasses import dataclass

import numpy as np

from halfseen.core.skeleton import skeleton
from halfseen.core.streams import Poses
from halfseen.core.timeline import Timeline

TIMELINE = Timeline(15)
SKELETON = skeleton("coco17")

# Angles in degrees, outwards from hanging down: left upper arm, left forearm, right upper arm, right forearm.
REST = (10, 5, 10, 5)
ACTIONS = {
    "reach": [(85, 90, 10, 5), (85, 90, 10, 5)],
    "lift": [(60, 130, 60, 130), (150, 175, 150, 175), (60, 130, 60, 130)],
    "hammer": [(10, 5, 45, 150), (10, 5, 30, 60), (10, 5, 45, 150), (10, 5, 30, 60)],
    "wave": [(10, 5, 120, 190), (10, 5, 120, 135), (10, 5, 120, 190), (10, 5, 120, 135)],
}
# The left side of a body of height 1, from mid-hip. It faces us, so its left is on our right.
LEFT_SIDE = {
    "eye": (0.022, -0.43),
    "ear": (0.052, -0.42),
    "shoulder": (0.11, -0.3),
    "hip": (0.06, 0.0),
    "knee": (0.07, 0.24),
    "ankle": (0.075, 0.47),
}
NOSE = (0.0, -0.41)
UPPER_ARM = 0.165
FOREARM = 0.16


@dataclass(frozen=True)
class Performance:
    poses: Poses
    actions: list[tuple[float, float, str]]
    height_px: float


def perform(rng: np.random.Generator, width_px: int, height_px: int, rounds: int) -> Performance:
    times_s = [0.0]
    angles = [REST]
    actions = []
    for label in np.concatenate([rng.permutation(list(ACTIONS)) for _ in range(rounds)]):
        start_s = round(times_s[-1] + rng.uniform(0.6, 1.3), 2)
        end_s = round(start_s + rng.uniform(1.3, 2.1), 2)
        keys = [REST, *ACTIONS[label], REST]
        times_s += list(np.linspace(start_s, end_s, len(keys)))
        angles += keys
        actions.append((start_s, end_s, str(label)))
    now_s = TIMELINE.to_seconds(np.arange(TIMELINE.count(times_s[-1] + 1)))
    varied = np.radians(angles + rng.normal(0, 4, np.shape(angles)))
    arms = np.array([np.interp(now_s, times_s, column) for column in varied.T]).reshape(2, 2, -1)

    joints = {"nose": np.array(NOSE)}
    for (side, outwards), arm in zip({"left": 1, "right": -1}.items(), arms, strict=True):
        joints |= {f"{side}_{part}": np.array((outwards * x, y)) for part, (x, y) in LEFT_SIDE.items()}
        upper, lower = (np.c_[outwards * np.sin(angle), np.cos(angle)] for angle in arm)
        joints[f"{side}_elbow"] = joints[f"{side}_shoulder"] + UPPER_ARM * upper
        joints[f"{side}_wrist"] = joints[f"{side}_elbow"] + FOREARM * lower
    size_px = height_px * rng.uniform(0.62, 0.72)
    sway = rng.uniform(0.42, 0.58) + 0.015 * np.sin(now_s * rng.uniform(0.4, 0.9))
    hip = np.c_[width_px * sway, np.full(len(now_s), 0.95 * height_px - size_px / 2)]
    keypoints = np.stack([hip + size_px * joints[name] for name in SKELETON.joints], 1)[:, None].astype(np.float32)
    return Performance(Poses(keypoints, np.ones(keypoints.shape[:3], np.float32), TIMELINE, SKELETON), actions, size_px)
