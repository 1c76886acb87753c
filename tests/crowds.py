"""Drawn scenes with several people, each of whom does their own actions."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd

from halfseen.demo.videos import SKINS, draw_worker
from halfseen.demo.worker import SKELETON, TIMELINE, perform
from halfseen.formats.video import write_video


def crowd(places, seed, scale=1.0, rounds=2):
    """The poses of a worker at each of the named `places`, and their actions with a `person` column."""
    rng = np.random.default_rng(seed)
    performances = [perform(rng, 480, 360, rounds) for _ in places]
    frames = np.arange(max(len(one.poses.keypoints) for one in performances))
    bodies = []
    rows = []
    for (name, place), one in zip(places.items(), performances, strict=True):
        keypoints = one.poses.keypoints[frames.clip(max=len(one.poses.keypoints) - 1)]
        bodies.append(scale * (keypoints - keypoints[0, 0, 11:13].mean(0)) + place)
        rows += [(*action, name) for action in one.actions]
    keypoints = np.concatenate(bodies, 1).astype("f")
    poses = replace(performances[0].poses, keypoints=keypoints, confidence=np.ones(keypoints.shape[:3], "f"))
    return poses, pd.DataFrame(rows, columns=["start", "end", "label", "person"])


def draw_crowd(path, poses, size, seed=0):
    rng = np.random.default_rng(seed)
    room = cv2.resize(rng.integers(175, 225, (6, 8, 3), np.uint8), size)
    shirts = rng.integers(20, 190, (poses.keypoints.shape[1], 3)).tolist()
    heights_px = np.ptp(poses.keypoints[0, :, :, 1], axis=1) / 0.9

    def picture(people):
        canvas = room.copy()
        for number, joints in enumerate(people):
            at = dict(zip(SKELETON.joints, joints, strict=True))
            draw_worker(canvas, at, heights_px[number], SKINS[number % 3], tuple(shirts[number]))
        return canvas

    write_video(path, map(picture, poses.keypoints), round(TIMELINE.rate_hz))
    return path


def grid_of(across, down, size):
    """Evenly spaced places in a picture of that size."""
    xs, ys = ((np.arange(count) + 0.5) * side / count for count, side in zip((across, down), size, strict=True))
    return {f"p{row}{column}": (x, y) for row, y in enumerate(ys) for column, x in enumerate(xs)}
