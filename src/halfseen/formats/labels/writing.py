"""Labels or results, in the format that a file's extension names."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from halfseen.core.atomic import write_text
from halfseen.core.errors import InputError, warn
from halfseen.formats import spreadsheet
from halfseen.formats.labels import activitynet, boris, elan, files, read_labels, webvtt
from halfseen.formats.labels.cells import Context
from halfseen.formats.reading import visible_files

TABLES = (".csv", ".tsv", ".xlsx")
ONE_RECORDING = {".eaf": elan.text, ".vtt": webvtt.text}
SUFFIXES = (*TABLES, ".json", ".boris", *ONE_RECORDING)
RESULT_COLUMNS = {"video", "start", "end", "label", "score", "visible", "person"}


def check_format(path: Path, is_clips: bool = False) -> None:
    if path.suffix.lower() not in (allowed := TABLES if is_clips else SUFFIXES):
        raise InputError(f"{path}: that extension names no format for these rows; use one of {' '.join(allowed)}")


def check_replaceable(path: Path, rows: pd.DataFrame | None = None) -> None:
    """Earlier results may be replaced, and so may a copy of `rows`, but nothing that a person has worked on."""
    check_format(path)
    paths = visible_files(path) if path.is_dir() else [path] if path.exists() else []
    if path.is_dir() and path.suffix.lower() not in ONE_RECORDING:
        raise InputError(f"{path}: that is a folder; name a file")
    if not all(map(_is_results, paths)) and (rows is None or not _holds_only(path, rows)):
        raise InputError(f"{path}: it holds something other than results, which would be lost; choose a new name")


def _holds_only(path: Path, rows: pd.DataFrame) -> bool:
    try:
        held = read_labels(path).rows
    except InputError:
        return False
    old, new = (
        {*map(tuple, x.reindex(columns=held.columns).fillna("").round(3).astype(str).values)} for x in (held, rows)
    )
    return old <= new


def _is_results(path: Path) -> bool:
    if not path.stat().st_size:
        return True
    try:
        table = files.read(path, Context()).table
    except InputError:
        return False
    if table.empty:
        return "score" in table or b"halfseen" in path.read_bytes()[:1000]
    return "score" in table and set(table) <= RESULT_COLUMNS and bool((table.score.fillna("") != "").all())


def write_labels(rows: pd.DataFrame, path: Path, videos: Mapping[str, Path] | None = None) -> None:
    """ELAN and WebVTT hold one recording each, so for several `path` is a folder. `videos` are linked to, if known."""
    check_format(path, "start" not in rows)
    suffix = path.suffix.lower()
    if suffix in TABLES:
        return spreadsheet.write(rows, path)
    if suffix == ".json":
        return write_text(path, activitynet.text(rows))
    if untimed := rows.start.isna().sum():
        warn(f"{path}: left out {untimed} background row(s) without times, for which this format has no place.")
    rows = rows.dropna(subset="start").sort_values(["start", "end"], kind="stable")
    media = {name: (videos or {}).get(name, Path(f"{name}.mp4")) for name in sorted(rows.video.unique())}
    if suffix == ".boris":
        return write_text(path, boris.text(rows, {name: _described(file) for name, file in media.items()}))
    own_file = len(media) <= 1 and not path.is_dir()
    texts = {
        path if own_file else path / f"{name}{suffix}": ONE_RECORDING[suffix](rows[rows.video == name], name, file)
        for name, file in (media or {path.stem: Path(f"{path.stem}.mp4")}).items()
    }
    if not own_file and path.is_file():
        raise InputError(f"{path}: {len(media)} recordings need a folder, and this is a file; choose a new name")
    for file, text in texts.items():
        write_text(file, text)
    for stale in set(visible_files(path)) - set(texts):
        stale.unlink()
    return None


def _described(path: Path) -> tuple[Path, float, float]:
    from halfseen.formats.video import probe

    video = probe(path) if path.is_file() else None
    return (path.absolute(), video.duration_s, video.fps) if video else (path, 0.0, 0.0)
