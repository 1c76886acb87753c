"""BORIS's tabular and aggregated exports."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.formats.labels.boris.observations import (
    STATE,
    Event,
    Medium,
    Observation,
    as_cells,
    end_to_end,
    of_pictures,
)
from halfseen.formats.labels.cells import Cells, Context
from halfseen.formats.labels.events import POINT, START, STOP
from halfseen.formats.labels.times import END_SLACK_S, numbers
from halfseen.formats.spreadsheet import Sheet
from halfseen.progress import say

NOBODY = "No focal subject"
FILE_COLUMNS = ("Media file", "Media file path", "Media file name")
NO_FILE = ("", "NA", "LIVE", "Not found")
OFFSET_COLUMN = "Time offset (s)"
LEAST_OFFSET_S = 0.25  # the player only estimates its frame number


def is_export(sheet: Sheet) -> bool:
    """Whether BORIS wrote `sheet`."""
    columns = set(sheet.cells)
    has_its_marks = bool(columns & {"Behavior type", "Observation id", *FILE_COLUMNS}) or "Observation id" in _above(
        sheet
    )
    has_times = "Time" in columns or {"Start (s)", "Stop (s)"} <= columns
    return (
        {"Subject", "Behavior"} <= columns
        and bool({"Status", "Behavior type"} & columns)
        and has_its_marks
        and has_times
    )


def read_export(sheets: list[Sheet], own_name: str, context: Context) -> Cells:
    """The observations in `sheets`. One that has no id takes the file's `own_name`."""
    observations = []
    for sheet in sheets:
        above = _above(sheet)
        cells = sheet.cells.loc[:, ~sheet.cells.columns.duplicated()]
        if OFFSET_COLUMN in above and OFFSET_COLUMN not in cells:
            cells = cells.assign(**{OFFSET_COLUMN: above[OFFSET_COLUMN]})
        name = above.get("Observation id") or sheet.name or own_name
        names = cells.get("Observation id", pd.Series(name, cells.index))
        for name, rows in cells.groupby(names.to_numpy(), sort=False):
            observations += _observations(name, rows, context)
    if any(OFFSET_COLUMN not in {*sheet.cells, *_above(sheet)} for sheet in sheets):
        say(f"{own_name}: this export does not state its time offset. If the observation has one, give the .boris.")
    return as_cells(observations, own_name)


def _above(sheet: Sheet) -> dict[str, str]:
    return {row[0]: row[1] for row in reversed(sheet.above) if len(row) > 1}


def _observations(name: str, rows: pd.DataFrame, context: Context) -> list[Observation]:
    """One, unless its videos each have their own clock."""
    first = rows.iloc[0]
    if re.search("pictures|images", first.get("Observation type", "")):
        columns = ["Image index"] if "Time" in rows else ["Image index start", "Image index stop"]
        return [of_pictures(name, _listed(first["Source"]), _events(rows, columns), context)]
    columns = ["Time"] if "Time" in rows else ["Start (s)", "Stop (s)"]
    events = _events(rows, columns)
    times_s = numbers(rows[columns[0]], "s")
    offset_s = _seconds(first.get(OFFSET_COLUMN) or "0")[0]
    if first.get("Source", "").startswith("player #"):
        files = _listed(first["Source"])
        lengths_s = _seconds(first.get("Media duration (s)", ""))
        if len(lengths_s) != len(files):
            lengths_s = _lengths_s(files, context)
        shown_s = _offset_by_frames(rows, times_s) if len(files) == 1 else np.nan
        if (OFFSET_COLUMN not in rows and abs(shown_s) > LEAST_OFFSET_S) or shown_s - offset_s > limits.SECONDS.most:
            offset_s = shown_s  # no export states a video's creation date, and those before 8.22.17 state no offset
        observation = Observation(name, end_to_end(name, files, lengths_s, offset_s), events)
        if times_s.max() > offset_s + sum(lengths_s) + END_SLACK_S:
            observation.fault = "its times run past its videos, by an offset that the export lacks; give the .boris"
        return [observation]

    # Before version 8, an export names only the videos that have events, and gives only their total length.
    column = next((column for column in FILE_COLUMNS if column in rows), None)
    named = rows[column] if column else pd.Series("", rows.index)
    files = [file for file in named[times_s.sort_values().index].unique() if file not in NO_FILE]
    lengths_s = _lengths_s(files, context)
    total_s = (_seconds(first.get("Total length", "")) or [np.nan])[0]
    if files and abs(sum(lengths_s) - total_s) > 1:
        raise InputError(f"{files} are not all of the observation's videos, so times cannot be placed; give the .boris")
    media = end_to_end(name, files, lengths_s, offset_s)
    starts_s = named.map({medium.file: medium.start_s for medium in media}).astype(float)
    goes_back = (times_s < starts_s - END_SLACK_S).any()
    if len(files) > 1 and (goes_back or (len(media) == 1 and np.isnan(total_s))):
        return [Observation(name, [Medium(file, offset_s)], _events(rows[named == file], columns)) for file in files]
    return [Observation(name, media, events, has_media=bool(files))]


def _offset_by_frames(rows: pd.DataFrame, times_s: pd.Series) -> float:
    """How far the times of events are ahead of their frame numbers. NaN if the export has none."""
    column = next((name for name in ("Image index", "Image index start") if name in rows), None)
    rates = next((_seconds(rows[name].iloc[0]) for name in ("FPS", "FPS (frame/s)") if name in rows), [])
    if not column or not rates or not rates[0] > 0:
        return np.nan
    ahead_s = (times_s - numbers(rows[column]) / rates[0]).dropna()
    is_steady = (ahead_s - ahead_s.median()).abs() < LEAST_OFFSET_S  # it drifts where the frame rate varies
    return float(ahead_s.median()) if len(ahead_s) and is_steady.mean() > 0.8 else np.nan


def _events(rows: pd.DataFrame, columns: list[str]) -> list[Event]:
    """`columns` hold each row's time, or its start and its stop."""
    timed = rows.assign(**{name: numbers(rows[name], "s") for name in columns})
    events = [*_events_of_rows(timed, columns)]
    if len(columns) > 1:
        return events
    # BORIS only counted presses to fill in this export's statuses, unless they show that somebody has edited them.
    statuses = defaultdict(list)
    for event in events:
        statuses[event.key].append(event.status)
    counted = {key for key, own in statuses.items() if set(own[::2]) == {START} and set(own[1::2]) == {STOP}}
    return [event._replace(status=STATE) if event.key in counted else event for event in events]


def _events_of_rows(rows: pd.DataFrame, columns: list[str]) -> Iterator[Event]:
    for line, row in rows.to_dict("index").items():
        place = f"line {line}"
        modifier = "|".join(filter(None, (cell for name, cell in row.items() if name.startswith("Modifier"))))
        comment = row.get("Comment", row.get("Comment start", ""))
        status = (row.get("Status") or row.get("Behavior type", "")).strip().upper()
        about = row["Subject"].replace(NOBODY, ""), row["Behavior"], modifier, "" if comment == "NA" else comment
        if status not in ((START, STOP, POINT) if len(columns) == 1 else (STATE, POINT)):
            raise InputError(f"{place}: {status!r} is not a kind of event in this export; export it again")
        yield Event(place, row[columns[0]], START if status == STATE else status, *about)
        if status == STATE and pd.notna(row[columns[1]]):
            yield Event(place, row[columns[1]], STOP, *about)


def _lengths_s(files: list[str], context: Context) -> list[float]:
    names = [context.name_of(file) for file in files]
    clocks = [context.frame_times_s(name) for name in names]
    return [
        np.nan if times_s is None else times_s[-1] + context.player_offset(name)
        for name, times_s in zip(names, clocks, strict=True)
    ]


def _listed(cell: str) -> list[str]:
    """The first player's items in `player #1:a;b|player #2:c`, `player #1: a; b; player #2: c; ` or `a;b|c`."""
    first_player = re.split(r"\||player #\d+:", re.sub(r"^player #\d+:", "", cell))[0]
    return [item.strip() for item in first_player.split(";") if item.strip()]


def _seconds(cell: str) -> list[float]:
    return list(numbers(pd.Series(_listed(cell), dtype=object), "s"))
