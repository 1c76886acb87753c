"""Which reader a label file, or a folder of them, goes to."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats.labels import activitynet, boris, elan, label_studio, per_frame, table, via, webvtt
from halfseen.formats.labels.cells import Cells, Context
from halfseen.formats.reading import read_json, reading, visible_files


def _read_json(path: Path, context: Context) -> Cells:
    document = read_json(path)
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
    ".boris": boris.read,
    ".eaf": elan.read,
    ".json": _read_json,
    ".npy": per_frame.read_array,
    ".vtt": webvtt.read,
}


def read(path: Path, context: Context) -> Cells:
    if path.is_dir():
        return _read_folder(path, context)
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: this kind of spreadsheet cannot be read; save it as .xlsx or .csv")
    with reading(path, "labels; export them again"):
        return READERS.get(path.suffix.lower(), table.read)(path, context)


def _read_folder(folder: Path, context: Context) -> Cells:
    paths = [path for path in visible_files(folder) if path.suffix.lower() in READERS and path.stat().st_size]
    if len(kinds := {path.suffix.lower() for path in paths}) != 1:
        raise InputError(
            f"{folder}: it holds {sorted(kinds) or 'no'} label files; give a file, or a folder of one kind"
        )
    parts = {path.relative_to(folder): read(path, context) for path in paths}
    units = [part.units for part in parts.values() if len(part.table)] or [{}]
    if any(other != units[0] for other in units):
        raise InputError(f"{folder}: its files have unlike columns or units; make them match")
    tables = [part.table.rename(index=lambda at, n=name, p=part: f"{n}, {p.place}{at}") for name, part in parts.items()]
    left_out = sum((part.left_out for part in parts.values()), Counter[str]())
    return Cells(pd.concat(tables), "", units[0], left_out, frozenset().union(*(p.unfilmed for p in parts.values())))
