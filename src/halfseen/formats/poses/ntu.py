"""NTU RGB+D (Shahroudy et al. 2016; Liu et al. 2019): its .skeleton files, and the splits that their names give."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError
from halfseen.core.skeleton import skeleton
from halfseen.formats.poses.raw import RawPoses, Sighting
from halfseen.formats.reading import read_text

FPS = 30
BY_TRACKING_STATE = (0, 0.5, 1)  # lost, inferred, tracked
NAME = re.compile(r"S(?P<setup>\d{3})C(?P<camera>\d{3})P(?P<subject>\d{3})R\d{3}A(?P<action>\d{3})")
# fmt: off
TRAINING_SUBJECTS = (
    1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38, 45, 46, 47, 49, 50, 52, 53, 54, 55, 56,
    57, 58, 59, 70, 74, 78, 80, 81, 82, 83, 84, 85, 86, 89, 91, 92, 93, 94, 95, 97, 98, 100, 103,
)
# fmt: on


def read(path: Path) -> RawPoses:
    lines = [line.split() for line in read_text(path).splitlines() if line.strip()]
    frames = int(lines[0][0])
    at = 1
    sightings = []
    for frame in range(frames):
        bodies = int(lines[at][0])
        at = at + 1
        for _ in range(bodies):
            identity = lines[at][0]
            joints = np.array(lines[at + 2 : at + 27], np.float32).reshape(25, 12)
            trust = np.interp(joints[:, 11], range(3), BY_TRACKING_STATE)
            sightings.append(Sighting(frame, joints[:, :3], trust, identity))
            at += 27
    return replace(RawPoses.of_sightings(sightings, skeleton("ntu25"), frames, named=False), fps=FPS)


def splits(names: Iterable[str]) -> pd.DataFrame:
    """A row for each clip and benchmark, with subsets such as xsub60-train and xset120-test."""
    clips = pd.Series(sorted(names), dtype=str).str.extract(f"(?P<video>{NAME.pattern})").dropna()
    if clips.empty:
        raise InputError("no file is named as NTU's are, such as S001C001P001R001A001.skeleton; give that folder")
    setup, camera, subject, action = (clips[part].astype(int) for part in NAME.groupindex)
    benchmarks = {
        "xsub60": subject[action <= 60].isin(TRAINING_SUBJECTS),
        "xview60": camera[action <= 60] != 1,
        "xsub120": subject.isin(TRAINING_SUBJECTS),
        "xset120": setup % 2 == 0,
    }
    table = clips[["video"]].assign(label="A" + clips.action, subject=clips.subject)
    return pd.concat(
        table.loc[trains.index].assign(subset=[f"{name}-{'train' if one else 'test'}" for one in trains])
        for name, trains in benchmarks.items()
    )
