"""DeepLabCut's CSV and HDF5 tables, of one animal or several."""

import csv
import io
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.core.skeleton import skeleton_of
from halfseen.formats.poses import pandas_hdf5
from halfseen.formats.poses.raw import RawPoses, check_size
from halfseen.formats.reading import read_text, reading

LANDMARKS = "single"  # the individual that holds the fixed points of the scene


def is_table(path: Path) -> bool:
    with path.open("rb") as file:
        return b"scorer" in file.read(20)


def read_csv(path: Path, encoding: str | None) -> RawPoses:
    text = read_text(path, limits.POSE_TEXT_BYTES, encoding)
    separator = text.lstrip('"').removeprefix("scorer").lstrip('"')[:1]
    with reading(path, "DeepLabCut's CSV; export it again", csv.Error):
        top = {row[0]: row[1:] for row in islice(csv.reader(io.StringIO(text), delimiter=separator), 4) if row}
    if "bodyparts" not in top or "coords" not in top:
        raise InputError("it does not start with DeepLabCut's rows scorer, bodyparts and coords; export it again")
    animals = top.get("individuals", [""] * len(top["coords"]))
    options = {"sep": separator, "decimal": "," if separator == ";" and "," in text[-200:] else "."}
    values = pd.read_csv(io.StringIO(text), header=None, skiprows=3 + ("individuals" in top), dtype=float, **options)
    table = values.dropna(subset=0).to_numpy()
    return _poses(table[:, 0], list(zip(animals, top["bodyparts"], top["coords"], strict=True)), table[:, 1:])


def read_hdf5(path: Path) -> RawPoses:
    index, columns, values = pandas_hdf5.read(path)
    if index.dtype.kind not in "iuf":
        raise InputError("its rows are labelled pictures, not a video's frames; give what analyze_videos wrote")
    if {len(column) for column in columns} not in ({3}, {4}):
        raise InputError("its columns are not DeepLabCut's scorer, bodyparts and coords; export it again")
    return _poses(index, [(column[1] if len(column) == 4 else "", *column[-2:]) for column in columns], values)


def _poses(frames: np.ndarray, columns: Sequence[tuple[str, ...]], values: np.ndarray) -> RawPoses:
    """`values` has a row for each of `frames`. Each of its `columns` is an individual, a joint and a coordinate."""
    places = {column: place for place, column in enumerate(columns)}
    animals, _, coords = zip(*columns, strict=True)
    individuals = [name for name in dict.fromkeys(animals) if name != LANDMARKS] or [LANDMARKS]
    joints = list(dict.fromkeys(joint for animal, joint, _ in columns if animal in individuals))
    limits.FRAMES.check(frames.max())
    if frames.min() < 0:
        raise InputError("a frame's number is negative; count from 0")
    frames = frames.astype(int)
    check_size(frames.max() + 1, len(individuals), len(joints))

    def taken(*wanted: str) -> np.ndarray:
        chosen = [[[places[one, joint, coord] for coord in wanted] for joint in joints] for one in individuals]
        whole = np.zeros((frames.max() + 1, len(individuals), len(joints), len(wanted)))
        whole[frames] = values[:, chosen]
        return whole

    keypoints = taken("x", "y", "z") if "z" in coords else taken("x", "y")
    confidence = taken("likelihood")[..., 0] if "likelihood" in coords else None
    poses = RawPoses.of(keypoints, confidence, skeleton_of(joints))
    return poses if individuals in ([""], [LANDMARKS]) else poses.with_names(individuals)
