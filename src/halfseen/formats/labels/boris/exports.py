"""BORIS's tabular and aggregated exports."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError
from halfseen.core.names import parts_of, resolved
from halfseen.formats.labels.boris.observations import Event, Observation, as_cells
from halfseen.formats.labels.cells import Cells, Context
from halfseen.formats.labels.times import numbers
from halfseen.formats.spreadsheet import Sheet

NOBODY = "No focal subject"


def is_export(sheet: Sheet) -> bool:
    columns = set(sheet.cells)
    return {"Subject", "Behavior"} <= columns and bool({"Status", "Behavior type"} & columns)


def read_export(sheets: list[Sheet], own_name: str, context: Context) -> Cells:
    observations = []
    for sheet in sheets:
        above = {row[0]: row[1] for row in reversed(sheet.above) if len(row) > 1}
        cells = sheet.cells.loc[:, ~sheet.cells.columns.duplicated()]
        times = {name: numbers(cells[name], "s") for name in ("Time", "Start (s)", "Stop (s)") if name in cells}
        names = cells.get(
            "Observation id", pd.Series(above.get("Observation id") or sheet.name or own_name, cells.index)
        )
        for name, rows in cells.assign(**times).groupby(names.to_numpy(), sort=False):
            offset_s = _seconds(rows.iloc[0].get("Time offset (s)", above.get("Time offset (s)")) or "0")[0]
            observations.append(Observation(name, offset_s, _exported_media(rows, context), [*_exported_events(rows)]))
    return as_cells(observations)


def _exported_events(rows: pd.DataFrame) -> Iterator[Event]:
    for line, row in rows.to_dict("index").items():
        modifier = "|".join(filter(None, (cell for name, cell in row.items() if name.startswith("Modifier"))))
        comment, status = row.get("Comment", row.get("Comment start", "")), row.get("Status") or row["Behavior type"]
        about = row["Subject"].replace(NOBODY, ""), row["Behavior"], modifier, comment
        if status not in (("START", "STOP", "POINT") if "Time" in row else ("STATE", "POINT")):
            raise InputError(f"line {line}: {status!r} is not a kind of event in this export; export it again")
        if "Time" in row or status == "POINT":
            yield Event(f"line {line}", row.get("Time", row.get("Start (s)")), status, *about)
        else:
            yield Event(f"line {line}", row["Start (s)"], "START", *about)
            if pd.notna(row["Stop (s)"]):
                yield Event(f"line {line}", row["Stop (s)"], "STOP", *about)


def _exported_media(rows: pd.DataFrame, context: Context) -> list[tuple[str, float]]:
    """Before version 8, an export names only the videos that have events, and gives only their total length."""
    first = rows.iloc[0]
    if first.get("Source", "").startswith("player #"):
        files = first["Source"].split("|")[0].partition(":")[2].split(";")
        return list(zip(files, _seconds(first["Media duration (s)"].split("|")[0]), strict=True))
    column = next((name for name in ("Media file", "Media file path", "Media file name") if name in rows), None)
    in_order = rows.sort_values("Time" if "Time" in rows else "Start (s)")
    files = [file for file in in_order[column].unique() if file not in ("", "NA", "LIVE")] if column else []
    names = resolved(map(parts_of, files), context.known)
    clocks = [context.frame_times_s(names[parts_of(file)][0]) for file in files]
    lengths_s = [np.nan if times_s is None else times_s[-1] for times_s in clocks]
    if abs(sum(lengths_s) - _seconds(first.get("Total length", ""))[0]) > 1 and files:
        raise InputError(f"{files} are not all of the observation's videos, so times cannot be placed; give the .boris")
    return list(zip(files, lengths_s, strict=True))


def _seconds(listed: str) -> list[float]:
    return list(numbers(pd.Series(listed.split(";")), "s"))
