"""BORIS's project files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from halfseen.core.errors import InputError
from halfseen.formats.labels.boris.observations import OURS, Event, Observation, as_cells
from halfseen.formats.labels.cells import Cells, Context, extras, lanes
from halfseen.formats.reading import read_json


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
    return as_cells(observations)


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
