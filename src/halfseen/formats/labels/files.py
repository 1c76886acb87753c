"""Which reader a label file, or a folder of them, goes to."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from halfseen.core.errors import InputError
from halfseen.formats.labels import activitynet, boris, cvat, elan, label_studio, per_frame, table, via, webvtt
from halfseen.formats.labels.cells import FILE, Cells, Context
from halfseen.formats.reading import read_json, reading, visible_files


def _read_json(path: Path, context: Context) -> Cells:
    document = read_json(path, encoding=context.encoding)
    keys = set(document) if isinstance(document, dict) else set()
    if keys & {"database", "results"}:
        return activitynet.read(document)
    if {"metadata", "view"} <= keys:
        return via.read(document)
    if keys & {"annotation", "data"} or isinstance(document, list):
        return label_studio.read(document, context)
    raise InputError("not labels from ActivityNet, Label Studio or VIA 3; export them in one of those forms")


READERS: dict[str, Callable[[Path, Context], Cells]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xlsx"), table.read),
    **dict.fromkeys((".boris", ".boris.gz"), boris.read),
    **dict.fromkeys((".xml", ".zip"), cvat.read),
    ".eaf": elan.read,
    ".json": _read_json,
    ".npy": per_frame.read_array,
    ".vtt": webvtt.read,
}
SELDOM_LABELS = {".xml", ".zip"}  # in a folder, they count only if nothing else does


def suffix_of(path: Path) -> str | None:
    """The key of `READERS` that `path` ends with."""
    return next((suffix for suffix in READERS if path.name.lower().endswith(suffix)), None)


def read(path: Path, context: Context) -> Cells:
    """The labels in the file or folder at `path`, not yet checked."""
    if path.is_dir():
        return _read_folder(path, context)
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: this kind of spreadsheet cannot be read; save it as .xlsx or .csv")
    with reading(path, "labels; export them again"):
        return READERS[suffix_of(path) or ".txt"](path, context)


def _read_folder(folder: Path, context: Context) -> Cells:
    suffixes = {path: suffix for path in visible_files(folder) if (suffix := suffix_of(path)) and path.stat().st_size}
    kinds = set(suffixes.values()) - SELDOM_LABELS or set(suffixes.values())
    if len(kinds) != 1:
        raise InputError(
            f"{folder}: it holds {sorted(kinds) or 'no'} label files; give a file, or a folder of one kind"
        )
    parts = {}
    for path in (path for path, suffix in suffixes.items() if suffix in kinds):
        part = read(path, context)
        name = str(path.relative_to(folder))
        parts[f"{name}, {part.place}"] = replace(part, table=part.table.assign(**{FILE: name}))
    units = [part.units for part in parts.values() if len(part.table)]
    if any(other != units[0] for other in units):
        raise InputError(f"{folder}: its files have unlike columns or units; make them match")
    return Cells.joined(parts)
