"""BORIS: projects, and the tabular and aggregated exports.

An observation's clock starts at its time offset and runs on through the videos of its first player.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from halfseen.core.errors import InputError
from halfseen.core.names import parts_of, resolved
from halfseen.formats.labels.cells import Cells, Context, Extras, action, extras, lanes
from halfseen.formats.labels.times import numbers
from halfseen.formats.reading import read_json
from halfseen.formats.spreadsheet import Sheet

OURS = "halfseen "  # starts a comment that holds our other columns
NOBODY = "No focal subject"


class Event(NamedTuple):
    place: str
    time_s: float
    status: str  # START, STOP, POINT, or STATE for whichever of the first two is due
    subject: str
    behaviour: str
    modifier: str
    comment: str


@dataclass
class Observation:
    name: str
    offset_s: float = 0
    media: list[tuple[str, float]] = field(default_factory=list)  # each video and its length; NaN if unknown
    events: list[Event] = field(default_factory=list)


class _MediaInfo(BaseModel):
    length: dict[str, float] = {}


class _Observation(BaseModel):
    type: str = "MEDIA"
    file: dict[str, list[str]] | list[str] = {}
    offset_s: float = Field(0, alias="time offset")
    media_info: _MediaInfo = _MediaInfo()
    events: list[list[str | float | None]] = []


class _Behaviour(BaseModel):
    code: str
    type: str


class _Project(BaseModel):
    behaviors_conf: dict[str, _Behaviour]
    observations: dict[str, _Observation]


def read(path: Path, context: Context) -> Cells:
    project, observations = _Project.model_validate(read_json(path)), []
    states = {one.code: "STATE" if "state" in one.type.lower() else "POINT" for one in project.behaviors_conf.values()}
    for name, one in project.observations.items():
        files = one.file.get("1", []) if isinstance(one.file, dict) else one.file
        events = []
        for number, (time_s, subject, code, modifier, comment, *_) in enumerate(one.events, 1):
            place, texts = f"{name}, event {number}", (str(x or "") for x in (subject, code, modifier, comment))
            if code not in states:
                raise InputError(f"{place}: {code!r} is not in the ethogram, so it could be a state or a point; add it")
            events.append(Event(place, float("nan" if time_s is None else time_s), states[str(code)], *texts))
        media = [(file, one.media_info.length.get(file, np.nan)) for file in files]
        observations.append(Observation(name, one.offset_s, media, sorted(events, key=lambda event: event.time_s)))
    return _cells(observations)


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
    return _cells(observations)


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


def _cells(observations: list[Observation]) -> Cells:
    rows, left_out, unfilmed = [], Counter[str](), set()
    for observation in observations:
        media = observation.media
        if not media:
            unfilmed.add(observation.name)
        if not media or np.isnan([length_s for _, length_s in media[:-1]]).any():
            media = [(observation.name, np.nan)]
        starts_s = np.cumsum([0, *(length_s for _, length_s in media[:-1])])
        for opening, end_s in _paired(observation.events, left_out):
            others = {"subject": opening.subject, "modifier": opening.modifier, "observation": observation.name}
            if opening.comment.startswith(OURS):
                others = Extras.validate_json(opening.comment.removeprefix(OURS))  # type: ignore[assignment]
            start_s, end_s = opening.time_s - observation.offset_s, end_s - observation.offset_s
            first = max(int(starts_s.searchsorted(start_s, "right")) - 1, 0)
            last = max(int(starts_s.searchsorted(end_s)) - 1, first)
            for index in range(first, last + 1):  # a state that goes on into the next video is cut there
                span = start_s if index == first else starts_s[index], end_s if index == last else starts_s[index + 1]
                own_start_s, own_end_s = span - starts_s[index]
                row = action(media[index][0], own_start_s, own_end_s, opening.behaviour, **others)
                rows.append((opening.place, row))
    return Cells.of(rows, left_out=left_out, unfilmed=frozenset(unfilmed))


def _paired(events: list[Event], left_out: Counter[str]) -> Iterator[tuple[Event, float]]:
    opened: dict[tuple[str, str, str], Event] = {}
    for event in events:
        key = event.subject, event.behaviour, event.modifier
        if event.status == "POINT":
            yield event, event.time_s
        elif event.status != "START" and key in opened:
            yield opened.pop(key), event.time_s
        else:
            left_out["state(s) that never start or never stop"] += key in opened or event.status == "STOP"
            if event.status != "STOP":
                opened[key] = event
    left_out["state(s) that never start or never stop"] += len(opened)


def text(rows: pd.DataFrame, media: Mapping[str, tuple[Path, float, float]]) -> str:
    """An observation for each recording. `media` has each one's file, length and frame rate."""
    is_point = (rows.start == rows.end).groupby(rows.label).all()
    # BORIS pairs events by subject and behaviour, so actions of one class that overlap need a subject each.
    rows = rows.assign(_subject=[f"overlap {lane}" if lane else "" for lane in lanes(rows, "video", "label")])
    observations: dict[str, Any] = {}
    for name, (path, length_s, fps) in media.items():
        events = []
        for row in rows[rows.video == name].to_dict("records"):
            about = row.pop("_subject"), row["label"], ""
            events.append([row["start"], *about, OURS + json.dumps(extras(row), default=str)])
            events += [] if is_point[row["label"]] else [[row["end"], *about, ""]]
        facts = {"length": length_s, "fps": fps, "hasVideo": True, "hasAudio": False}
        observations[name] = {
            **{"type": "MEDIA", "date": "2000-01-01T00:00:00", "description": "", "time offset": 0.0},
            "file": {str(player): [str(path)] if player == 1 else [] for player in range(1, 9)},
            "media_info": {"offset": {"1": 0.0}, **{key: {str(path): value} for key, value in facts.items()}},
            "events": sorted(events, key=lambda event: event[0]),
        }
    blank = dict.fromkeys(("key", "description", "category", "excluded", "coding map"), "")
    ethogram = [
        {**blank, "code": label, "type": "Point event" if point else "State event", "modifiers": {}}
        for label, point in is_point.items()
    ]
    subjects = [{"key": "", "name": name, "description": ""} for name in sorted(set(rows["_subject"]) - {""})]
    project = {
        **{"project_format_version": "7.0", "project_name": "halfseen", "project_description": ""},
        **{"project_date": "2000-01-01T00:00:00", "time_format": "hh:mm:ss", "behavioral_categories": []},
        **{"independent_variables": {}, "coding_map": {}, "behaviors_coding_map": [], "converters": {}},
        **{"subjects_conf": dict(enumerate(subjects)), "behaviors_conf": dict(enumerate(ethogram))},
    }
    return json.dumps({**project, "observations": observations})
