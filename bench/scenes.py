"""Drawn scenes unlike the real sets: a small figure who wanders while acting, and a colleague who only walks."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from halfseen.demo.videos import SKINS, draw_worker
from halfseen.demo.worker import SKELETON, TIMELINE, perform
from halfseen.formats.video import write_video

WIDTH_PX, HEIGHT_PX, SHRINK = 480, 360, 0.42
TRAINING_FILMS, TEST_FILMS = 6, 3


def draw_scene(folder: Path, sticks: bool) -> None:
    """Writes train.csv, test.csv, videos/ and occluded/. The pose model often misses figures made of `sticks`."""
    rows = []
    for seed in range(TRAINING_FILMS + TEST_FILMS):
        rng, name = np.random.default_rng(100 + seed), f"film_{seed}"
        performance = perform(rng, WIDTH_PX, HEIGHT_PX, rounds=2)
        body = SHRINK * (performance.poses.keypoints[:, 0] - (WIDTH_PX / 2, HEIGHT_PX / 2))
        time_s = TIMELINE.to_seconds(np.arange(len(body)))[:, None, None]
        wandering = (240, 200) + (140, 50) * np.sin(time_s * rng.uniform(0.1, 0.3, 2) + rng.uniform(0, 6, 2))
        crossing = (0, 110) + (1, 0) * ((45 * time_s + rng.uniform(0, 900)) % 900 - 60)
        room = cv2.resize(rng.integers(165, 215, (6, 8, 3), np.uint8), (WIDTH_PX, HEIGHT_PX))
        shirts, pictures = rng.integers(20, 150, (2, 3)).tolist(), []
        for people in zip(body[0] + crossing, body + wandering, strict=True):
            pictures.append(room.copy())
            for joints, shirt in zip(people, shirts, strict=True):
                if sticks:
                    for joint, parent in zip(joints.astype(int), joints[SKELETON.parents].astype(int), strict=True):
                        cv2.line(pictures[-1], joint, parent, shirt, 3, cv2.LINE_AA)
                else:
                    at = dict(zip(SKELETON.joints, joints, strict=True))
                    draw_worker(pictures[-1], at, SHRINK * performance.height_px, SKINS[seed % 3], tuple(shirt))
        write_video(folder / "videos" / f"{name}.mp4", pictures, round(TIMELINE.rate_hz))
        rows += [(name, *action, seed >= TRAINING_FILMS) for action in performance.actions]
        if seed >= TRAINING_FILMS:
            for picture in pictures:  # a fence, which hides 40% of the picture
                picture[:, np.arange(WIDTH_PX) % 80 < 32] = (110, 80, 50)
            write_video(folder / "occluded" / f"{name}.mp4", pictures, round(TIMELINE.rate_hz))
    labels = pd.DataFrame(rows, columns=["video", "start", "end", "label", "test"])
    for is_test, part in labels.groupby("test"):
        part.drop(columns="test").to_csv(folder / ("test.csv" if is_test else "train.csv"), index=False)
