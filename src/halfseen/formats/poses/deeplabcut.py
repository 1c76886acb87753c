"""DeepLabCut's CSV, of one animal or several."""

import csv
import io
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.core.skeleton import skeleton_of
from halfseen.formats.poses.raw import RawPoses, check_size
from halfseen.formats.reading import read_text, reading

LANDMARKS = "single"  # the individual that holds the fixed points of the scene


def is_table(path: Path) -> bool:
    with path.open("rb") as file:
        return b"scorer" in file.read(20)


def read(path: Path) -> RawPoses:
    text = read_text(path, limits.POSE_TEXT_BYTES)
    separator = text.lstrip('"').removeprefix("scorer").lstrip('"')[:1]
    with reading(path, "DeepLabCut's CSV; export it again", csv.Error):
        top = {row[0]: row[1:] for row in islice(csv.reader(io.StringIO(text), delimiter=separator), 4) if row}
    if "bodyparts" not in top or "coords" not in top:
        raise InputError("it does not start with DeepLabCut's rows scorer, bodyparts and coords; export it again")
    animals = top.get("individuals", [""] * len(top["coords"]))
    columns = {key: n for n, key in enumerate(zip(animals, top["bodyparts"], top["coords"], strict=True), 1)}
    individuals = [name for name in dict.fromkeys(animals) if name != LANDMARKS] or [LANDMARKS]
    joints = list(dict.fromkeys(joint for animal, joint, _ in columns if animal in individuals))
    options = {"sep": separator, "decimal": "," if separator == ";" and "," in text[-200:] else "."}
    values = pd.read_csv(io.StringIO(text), header=None, skiprows=3 + ("individuals" in top), dtype=float, **options)
    table = values.dropna(subset=0).to_numpy()
    limits.FRAMES.check(table[:, 0].max())
    frames = table[:, 0].clip(-1).astype(int)
    if frames.min() < 0:
        raise InputError("a frame's number is negative; count from 0")
    check_size(frames.max() + 1, len(individuals), len(joints))

    def taken(*coords: str) -> np.ndarray:
        whole = np.zeros((frames.max() + 1, len(individuals), len(joints), len(coords)))
        whole[frames] = table[
            :, [[[columns[one, joint, c] for c in coords] for joint in joints] for one in individuals]
        ]
        return whole

    confidence = taken("likelihood")[..., 0] if "likelihood" in top["coords"] else None
    return RawPoses.of(taken(*"xyz"[: 2 + ("z" in top["coords"])]), confidence, skeleton_of(joints))
