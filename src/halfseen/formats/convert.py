"""`convert`: labels or poses, from any format we read to one we write."""

from pathlib import Path

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats import poses
from halfseen.formats.catalogue import Catalogue
from halfseen.formats.describe import kind_of
from halfseen.formats.finding import Place, Places
from halfseen.formats.labels import TableSource, read_labels, writing
from halfseen.formats.poses import ntu


def convert(
    source: TableSource,
    output: Place | None = None,
    videos: Places = None,
    *,
    fps: float | None = None,
    layout: str | None = None,
    subset: str | None = None,
) -> pd.DataFrame | None:
    """Labels are returned as a table, and written if there is an `output`. Poses are written as an .npz.

    `videos` give the times of frames, and are linked to from ELAN and BORIS files.
    """
    destination, catalogue = None if output is None else Path(output), Catalogue(videos=videos, fps=fps)
    if not isinstance(source, pd.DataFrame):
        path = Path(source)
        if destination and destination.exists() and path.exists() and destination.samefile(path):
            raise InputError(f"{destination}: that is the input, which would be lost; choose a new name")
        if path.is_dir() and (skeletons := [file.stem for file in path.glob("*.skeleton")]):
            source = ntu.splits(skeletons)
        elif kind_of(path) == "poses":
            _convert_poses(path, destination, fps, layout)
            return None
    rows = read_labels(source, subset, context=catalogue.context).rows.reset_index(drop=True)
    if destination:
        writing.check_replaceable(destination, rows)
        writing.write_labels(rows, destination, catalogue.video_paths())
    return rows


def _convert_poses(path: Path, destination: Path | None, fps: float | None, layout: str | None) -> None:
    if not destination or destination.suffix.lower() != ".npz":
        raise InputError(f"{path}: poses are written as .npz; name such a file with -o")
    if destination.exists() and kind_of(destination) != "poses":
        raise InputError(f"{destination}: it holds something other than poses, which would be lost; choose a new name")
    poses.write_poses(poses.read_poses(path, fps, layout), destination)
