"""Reading BORIS's project files."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from pydantic_core import from_json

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
from halfseen.formats.labels.events import POINT
from halfseen.formats.reading import read_json

PICTURE_NUMBER = 5  # its place in an event


class _MediaInfo(BaseModel):
    length: dict[str, float] = {}
    media_creation_time: dict[str, float] = {}


class _Notes(BaseModel):
    background: str = "[]"
    player_offset_s: float | None = None


class StoredObservation(BaseModel):
    type: str = "MEDIA"
    file: dict[str, list[str]] | list[str] = {}
    offset_s: float = Field(0, alias="time offset")
    interval_s: list[float] = Field([], alias="observation time interval")
    media_info: _MediaInfo = _MediaInfo()
    media_creation_date_as_offset: bool = False
    directories_list: list[str] = []
    time_lapse_s: float = Field(0, alias="time_lapse_delay")
    events: list[list[str | float | None]] = []
    halfseen: _Notes | None = None

    @property
    def files(self) -> list[str]:
        return self.file.get("1", []) if isinstance(self.file, dict) else self.file

    def media(self, name: str) -> list[Medium]:
        """Its videos, on its clock. If it has none, its `name` stands for one."""
        lengths_s = [self.media_info.length.get(file, np.nan) for file in self.files]
        if not (self.media_creation_date_as_offset and self.files):
            return end_to_end(name, self.files, lengths_s, self.offset_s)
        created_s = self.media_info.media_creation_time
        if missing := [file for file in self.files if file not in created_s]:
            raise InputError(f"{name}: its times count from the date of {missing[0]}, which it lacks; save it in BORIS")
        media = [
            Medium(file, created_s[file] + self.offset_s, length_s)
            for file, length_s in zip(self.files, lengths_s, strict=True)
        ]
        return sorted(media, key=lambda medium: medium.start_s)


class Behaviour(BaseModel):
    code: str
    type: str

    @property
    def is_state(self) -> bool:
        return "state" in self.type.lower()


class Project(BaseModel):
    behaviors_conf: dict[str, Behaviour]
    observations: dict[str, StoredObservation]


def read(path: Path, context: Context) -> Cells:
    """Every observation of the .boris or .boris.gz at `path`."""
    project = Project.model_validate(_document(path, context.encoding))
    statuses = {one.code: STATE if one.is_state else POINT for one in project.behaviors_conf.values()}
    observations = [_observation(name, one, statuses, context) for name, one in project.observations.items()]
    return as_cells(observations, str(path))


def _document(path: Path, encoding: str | None) -> Any:
    if path.suffix.lower() != ".gz":
        return read_json(path, encoding=encoding)
    with gzip.open(path) as file:
        data = file.read(limits.LABEL_BYTES.most + 1)
    limits.LABEL_BYTES.check(len(data))
    return from_json(data)


def _observation(name: str, stored: StoredObservation, statuses: dict[str, str], context: Context) -> Observation:
    has_pictures = stored.type == "IMAGES"
    events = []
    for number, fields in enumerate(stored.events, 1):
        place = f"{name}, event {number}"
        subject, code, modifier, comment = (str(field or "") for field in fields[1:5])
        if code not in statuses:
            raise InputError(f"{place}: {code!r} is not in the ethogram, so it could be a state or a point; add it")
        time = fields[PICTURE_NUMBER if has_pictures else 0]
        events.append(
            Event(place, np.nan if time is None else float(time), statuses[code], subject, code, modifier, comment)
        )
    events.sort(key=lambda event: event.time_s)
    if has_pictures:
        return of_pictures(name, stored.directories_list, events, context, stored.time_lapse_s)
    return Observation(
        name,
        stored.media(name),
        events,
        has_media=bool(stored.files),
        is_whole=not any(stored.interval_s),
        background=stored.halfseen.background if stored.halfseen else None,
        player_offset_s=stored.halfseen.player_offset_s if stored.halfseen else None,
    )
