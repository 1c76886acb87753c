"""Labels or results, in the format that a file's extension names."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from halfseen.core.atomic import write_text
from halfseen.core.errors import InputError
from halfseen.formats import spreadsheet
from halfseen.formats.labels import activitynet, boris, elan, webvtt
from halfseen.formats.outputs import Notes, Output, expanded

TABLES = (".csv", ".tsv", ".xlsx")
ONE_RECORDING = {".eaf": elan.text, ".vtt": webvtt.text}
SUFFIXES = (*TABLES, ".json", ".boris", *ONE_RECORDING)


def check_format(path: Path, is_clips: bool = False) -> None:
    if path.suffix.lower() not in (allowed := TABLES if is_clips else SUFFIXES):
        raise InputError(f"{path}: that extension names no format for these rows; use one of {' '.join(allowed)}")


def label_output(
    place: str | Path,
    command: str,
    overwrite: bool = False,
    inputs: Iterable[object] = (),
    *,
    is_clips: bool = False,
    recordings: Iterable[str] = (),
) -> Output:
    """The output at `place`, as `Output.file` takes it, for rows that `is_clips` or not, of some of `recordings`."""
    path = expanded(place)
    check_format(path, is_clips)
    suffix = path.suffix.lower()
    if suffix in ONE_RECORDING and path.is_dir():
        return Output.folder(path, command, overwrite, inputs, names=[f"{name}{suffix}" for name in recordings])
    return Output.file(path, command, overwrite, inputs)


def write_labels(
    rows: pd.DataFrame, output: Output, videos: Mapping[str, Path] | None = None, notes: Notes | None = None
) -> None:
    """Write `rows` to `output`, with `notes` in its record. `videos` are linked to, if known.

    ELAN and WebVTT hold one recording each, so for several the output is a folder.
    """
    path = output.path
    check_format(path, "start" not in rows)
    if path.suffix.lower() in ONE_RECORDING and rows.video.nunique() > 1:
        if path.is_file():
            raise InputError(f"{path}: several recordings need a folder, and this is a file; choose a new name")
        output = replace(output, is_folder=True)
    with output.writing(notes) as draft:
        _write(rows, draft, path, videos or {})


def _write(rows: pd.DataFrame, draft: Path, path: Path, videos: Mapping[str, Path]) -> None:
    """`draft` is a file to make or a folder to fill, and will be moved to `path`."""
    suffix = path.suffix.lower()
    if suffix in TABLES:
        return spreadsheet.write(rows, draft, existing=path)
    if suffix == ".json":
        return write_text(draft, activitynet.text(rows))
    media = {name: videos.get(name, Path(f"{name}.mp4")) for name in sorted(rows.video.unique())}
    if suffix == ".boris":
        return write_text(draft, boris.text(rows, media, existing=path))
    for name, video in (media or {path.stem: Path(f"{path.stem}.mp4")}).items():
        part = f"{name}{suffix}" if draft.is_dir() else ""
        write_text(draft / part, ONE_RECORDING[suffix](rows[rows.video == name], name, video, path / part))
    return None
