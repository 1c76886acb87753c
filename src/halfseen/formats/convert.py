"""`convert`: labels or poses, from any format we read to one we write."""

from pathlib import Path

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats import poses
from halfseen.formats.catalogue import Catalogue
from halfseen.formats.describe import kind_of
from halfseen.formats.discovery import Place, Places
from halfseen.formats.labels import ClassNames, TableSource, read_labels, writing
from halfseen.formats.outputs import Output, expanded, files_of, notes_on
from halfseen.formats.poses import ntu


def convert(
    source: TableSource,
    output: Place | None = None,
    videos: Places = None,
    *,
    fps: float | None = None,
    layout: str | None = None,
    subset: str | None = None,
    labels_fps: float | None = None,
    encoding: str | None = None,
    classes: ClassNames | None = None,
    overwrite: bool = False,
) -> pd.DataFrame | None:
    """Labels are returned as a table, and written if there is an `output`. Poses are written as an .npz.

    `videos` give the times of frames, and are linked to from ELAN and BORIS files. `overwrite` replaces an
    output that `convert` did not write, or that was changed since.

    `fps` is the frame rate, and `layout` the joints, of a `source` that does not state them. For labels, `subset` keeps
    to one split, observation, tier or coder, `labels_fps` is the rate at which they count frames, `encoding` is that of
    their text, and `classes` names their class numbers.
    """
    destination = None if output is None else expanded(output)
    catalogue = Catalogue(videos=videos, fps=fps, labels_fps=labels_fps, encoding=encoding, classes=classes)
    inputs = [source, files_of(catalogue)]
    notes = {}
    if not isinstance(source, pd.DataFrame):
        source = path = expanded(source)
        notes = notes_on(path)
        if path.is_dir() and (skeletons := [file.stem for file in path.glob("*.skeleton")]):
            source = ntu.splits(skeletons)
        elif kind_of(path) == "poses":
            _convert_poses(path, destination, fps, layout, overwrite)
            return None
    rows = read_labels(source, subset, context=catalogue.context).rows.reset_index(drop=True)
    if destination:
        target = writing.label_output(destination, "convert", overwrite, inputs)
        writing.write_labels(rows, target, catalogue.video_paths(), notes)
    return rows


def _convert_poses(
    path: Path, destination: Path | None, fps: float | None, layout: str | None, overwrite: bool
) -> None:
    if not destination or destination.suffix.lower() != ".npz":
        raise InputError(f"{path}: poses are written as .npz; name such a file with -o")
    output = Output.file(destination, "convert", overwrite, [path])
    read = poses.read_poses(path, fps, layout)
    with output.writing() as draft:
        poses.write_poses(read, draft)
