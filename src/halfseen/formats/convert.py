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
    """Write labels or poses in another format.

    Args:
        source: A file or folder of labels or poses, or a DataFrame of labels.
        output: The file to write, whose extension names the format. Poses need one, an .npz.
        videos: The labels' videos. They give the times of frames, and are linked to from ELAN and BORIS files.
        fps: The frame rate of a `source` that does not state it.
        layout: The joint layout of poses that do not state it, such as "coco17".
        subset: One split, observation, tier or coder of the labels.
        labels_fps: The rate at which labels count frames, in place of `fps`.
        encoding: That of tables, if it cannot be told.
        classes: The names of the class numbers in per-frame labels.
        overwrite: Replace an `output` that `convert` did not write, or that was changed since.

    Returns:
        Labels as a table. None for poses.

    Example:
        >>> hs.convert("coding.eaf", "labels.csv")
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
