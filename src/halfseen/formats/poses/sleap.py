"""SLEAP: its analysis exports, in HDF5 and CSV, and with the `sleap` extra its own .slp."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.core.skeleton import skeleton_of
from halfseen.formats.poses.raw import RawPoses, Sighting, check_size
from halfseen.formats.reading import read_text, reading

WANTED = "poses from SLEAP; export them again"
AXES = ["frame", "track", "node", "xy"]
MATLAB_AXES = ["track", "xy", "node", "frame"]  # of a file that does not state its own


def is_table(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline(2**16)
    return b"frame_idx" in header and b".x" in header


def read_csv(path: Path, encoding: str | None) -> RawPoses:
    """A row for each animal in each frame, and columns such as nose.x, nose.y and nose.score."""
    text = read_text(path, limits.POSE_TEXT_BYTES, encoding)
    separator = ";" if re.match(".*;", text) else ","  # as Excel saves it where decimals take a comma
    decimal = "," if separator == ";" and "," in text[-200:] else "."
    blanks = {"keep_default_na": False, "na_values": ["", "nan", "NaN"]}  # a track may be called NA
    table = pd.read_csv(io.StringIO(text), sep=separator, decimal=decimal, dtype={"track": str}, **blanks)
    table = table.dropna(subset="frame_idx")
    _check_one_video(max(table.filter(regex="^video").nunique(), default=1))
    limits.FRAMES.check(table.frame_idx.max())
    joints = [column.removesuffix(".x") for column in table if column.endswith(".x")]
    points = np.stack([table[[f"{joint}.{axis}" for joint in joints]].to_numpy(float) for axis in "xy"], -1)
    scores = table.reindex(columns=[f"{joint}.score" for joint in joints]).to_numpy(float)
    tracks = [track if isinstance(track, str) else None for track in table.get("track", [None] * len(table))]
    sightings = list(map(Sighting, table.frame_idx.astype(int), points, _placed_is_sure(scores), tracks))
    return _of_video(RawPoses.of_sightings(sightings, skeleton_of(joints)))


def read_analysis(path: Path) -> RawPoses:
    import h5py

    with reading(path, WANTED, AttributeError, RuntimeError), h5py.File(path) as file:
        frames, tracks, joints, _ = np.take(file["tracks"].shape, _order(file["tracks"]))
        check_size(frames, min(tracks, limits.PEOPLE.most), joints * (1 + tracks // limits.PEOPLE.most))
        points = file["tracks"][:].transpose(_order(file["tracks"]))
        scores = np.ones(points.shape[:3])
        if "point_scores" in file:
            scores = _placed_is_sure(file["point_scores"][:].transpose(_order(file["point_scores"])))
        nodes = skeleton_of(_strings(file["node_names"]))
        names = _strings(file["track_names"]) if "track_names" in file else []
    is_named = len(set(names)) == len(names) == tracks
    names = names if is_named else [str(track) for track in range(tracks)]
    present = zip(*np.nonzero(np.isfinite(points).any((2, 3))), strict=True)
    sightings = [Sighting(frame, points[frame, track], scores[frame, track], names[track]) for frame, track in present]
    return _of_video(RawPoses.of_sightings(sightings, nodes, int(frames), is_named))


def read_project(path: Path) -> RawPoses:
    try:
        import sleap_io
    except ImportError as error:
        raise InputError("a .slp needs `pip install halfseen[sleap]`; or export SLEAP's analysis HDF5") from error
    with reading(path, WANTED, Exception):
        project = sleap_io.load_slp(str(path), open_videos=False)
        _check_one_video(len({frame.video for frame in project}))
        sightings = []
        for frame in project:
            for one in [*frame.user_instances, *frame.unused_predictions]:
                predicted = isinstance(one, sleap_io.PredictedInstance)
                scores = one.numpy(scores=True)[:, 2] if predicted else np.ones(len(one))
                track = one.track.name if one.track else None
                sightings.append(Sighting(frame.frame_idx, one.numpy(), scores, track))
        return _of_video(RawPoses.of_sightings(sightings, skeleton_of(project.skeleton.node_names)))


def _order(dataset: Any) -> list[int]:
    """Where frames, tracks, nodes and any coordinates lie among an HDF5 dataset's axes."""
    usual = [axis for axis in MATLAB_AXES if axis != "xy" or dataset.ndim == 4]
    stored = json.loads(dataset.attrs["dims"]) if "dims" in dataset.attrs else usual
    return [stored.index(axis) for axis in AXES[: dataset.ndim]]


def _strings(dataset: Any) -> list[str]:
    return dataset.asstr(encoding="utf-8")[:].tolist() if dataset.size else []


def _placed_is_sure(scores: np.ndarray) -> np.ndarray:
    """A point that a person placed has no score."""
    return np.nan_to_num(scores, nan=1)


def _check_one_video(videos: int) -> None:
    if videos > 1:
        raise InputError("it holds the poses of several videos; export an analysis file for each")


def _of_video(poses: RawPoses) -> RawPoses:
    """SLEAP numbers the video's own frames, and may stop at the last that has an animal."""
    return replace(poses, open_ended=True, counts_video_frames=True)
