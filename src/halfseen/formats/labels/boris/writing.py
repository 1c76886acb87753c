"""Writing a BORIS project, or writing into one that is there."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.core.names import parts_of
from halfseen.formats.labels.boris.observations import OURS, Medium
from halfseen.formats.labels.boris.project import Project, StoredObservation
from halfseen.formats.labels.cells import BACKGROUND, background_note, extras, lanes
from halfseen.formats.labels.media import Linked
from halfseen.formats.labels.spelling import spelled_as
from halfseen.formats.labels.times import as_text
from halfseen.formats.reading import read_json, reading

DATE = "2000-01-01T00:00:00"  # so that the same rows give the same file
CHECKSUM = "halfseen_checksum"  # of a project that is all ours


def text(rows: pd.DataFrame, videos: Mapping[str, Path], existing: Path | None = None) -> str:
    """A project with the `rows` of the recordings in `videos`, which has each one's file.

    Each goes to the observation that its row names, or else to one named after its recording. Everything else in the
    project at `existing` is kept, unless we wrote all of it.
    """
    media = {name: Linked.of(file) for name, file in videos.items()}
    project = _users_project(existing)
    is_new = project is None
    project = project or _empty_project()
    rows = spelled_as(rows, [one["code"] for one in project["behaviors_conf"].values()])
    rows = rows.sort_values(["start", "end"], kind="stable").reset_index(drop=True)
    states = _add_behaviours(project, rows[rows.label != BACKGROUND])
    stated = _column(rows, "observation")
    for name, own in rows.groupby(stated.mask(stated == "", rows.video)):
        if placed := _placed(project, name, list(own.video.unique())):
            _fill(project, name, own, placed, media, states)
            continue
        for video, part in own.groupby("video"):
            is_free = name not in project["observations"] and own.video.nunique() == 1
            new_name = name if is_free else f"{name} ({video})"
            project["observations"][new_name] = _empty_observation(media[video])
            _fill(project, new_name, part, {video: Medium(video)}, media, states)
    if is_new:
        project[CHECKSUM] = _checksum(project)
    return json.dumps(project)


def _users_project(path: Path | None) -> dict[str, Any] | None:
    if not (path and path.is_file() and path.stat().st_size):
        return None
    try:
        with reading(path, "a BORIS project"):
            project: dict[str, Any] = read_json(path)
            Project.model_validate(project)
    except InputError:
        return None  # it has no ethogram or observations to keep
    stated = project.pop(CHECKSUM, None)
    return None if stated == _checksum(project) else _empty_project() | project


def _checksum(project: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(project, sort_keys=True).encode()).hexdigest()


def _placed(project: dict[str, Any], name: str, videos: list[str]) -> dict[str, Medium] | None:
    """Where each of `videos` is on the clock of the observation `name`, if that is an observation of just those."""
    if name not in project["observations"]:
        return None
    stored = StoredObservation.model_validate(project["observations"][name])
    media = {parts_of(medium.file)[-1]: medium for medium in stored.media(name)}
    stems = {video: video.split("/")[-1] for video in videos}
    if stored.type == "IMAGES" or sorted(stems.values()) != sorted(media):
        return None
    return {video: media[stem] for video, stem in stems.items()}


def _add_behaviours(project: dict[str, Any], actions: pd.DataFrame) -> set[str]:
    """Adds the classes that the ethogram lacks. Returns the codes of all of its states."""
    is_state = {one.code: one.is_state for one in Project.model_validate(project).behaviors_conf.values()}
    for label, has_length in (actions.end > actions.start).groupby(actions.label).any().items():
        if label not in is_state:
            is_state[label] = has_length
            blank = dict.fromkeys(("key", "description", "color", "category", "excluded", "coding map"), "")
            kind = "State event" if has_length else "Point event"
            _append(project["behaviors_conf"], {**blank, "code": label, "type": kind, "modifiers": {}})
        elif has_length and not is_state[label]:
            raise InputError(f"{label!r} lasts, but is a point event in the project's ethogram; write a new project")
    return {code for code, state in is_state.items() if state}


def _fill(
    project: dict[str, Any],
    name: str,
    rows: pd.DataFrame,
    placed: Mapping[str, Medium],
    media: Mapping[str, Linked],
    states: set[str],
) -> None:
    """Replaces the events of the observation `name`."""
    actions = rows[rows.label != BACKGROUND]
    people = _column(actions, "person").mask(lambda named: named == "", _column(actions, "subject"))
    modifiers = _column(actions, "modifier")
    # BORIS pairs events by subject, behaviour and modifier, so like actions that overlap need a subject each.
    overlaps = lanes(actions.assign(person=people, modifier=modifiers), "video", "label", "person", "modifier")
    subjects = [
        f"{person} overlap {lane}".strip() if lane else person for person, lane in zip(people, overlaps, strict=True)
    ]
    events = []
    for row, subject, modifier in zip(actions.to_dict("records"), subjects, modifiers, strict=True):
        shift_s = placed[row["video"]].start_s + media[row["video"]].player_offset_s
        about = subject, row["label"], modifier
        events.append([round(row["start"] + shift_s, 6), *about, _comment(row, name, subject)])
        if row["label"] in states:
            events.append([round(row["end"] + shift_s, 6), *about, ""])
    observation = project["observations"][name]
    observation["events"] = sorted(events, key=lambda event: event[0])
    observation.pop("halfseen", None)
    if len(placed) == 1:
        offset_s = media[rows.video.iloc[0]].player_offset_s
        observation["halfseen"] = {"background": background_note(rows), "player_offset_s": offset_s or None}
    listed = {one["name"] for one in project["subjects_conf"].values()}
    for subject in sorted(set(subjects) - listed - {""}):
        _append(project["subjects_conf"], {"key": "", "name": subject, "description": ""})


def _comment(row: dict[str, Any], observation: str, subject: str) -> str:
    """The columns that BORIS has no field for, and then the person's own comment."""
    noted = extras(row)
    comment = str(noted.pop("comment", ""))
    noted.pop("modifier", None)
    if "person" in noted:
        noted["person"] = _name(noted["person"])
    if (
        noted.items() <= {"observation": observation, "subject": subject, "person": subject}.items()
        and "observation" in noted
    ):
        return comment  # as it was coded in BORIS
    return f"{OURS}{json.dumps(noted, default=str)} {comment}".strip()


def _name(cell: object) -> object:
    """Whole numbers turn into floats in a column that has blanks."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _column(rows: pd.DataFrame, name: str) -> pd.Series:
    cells = rows[name].astype(object) if name in rows else [""] * len(rows)
    return as_text(pd.Series([_name(cell) for cell in cells], rows.index, object))


def _append(numbered: dict[str, Any], entry: dict[str, Any]) -> None:
    numbered[str(max((int(key) for key in numbered if key.isdecimal()), default=-1) + 1)] = entry


def _empty_project() -> dict[str, Any]:
    return {
        "project_format_version": "7.0",
        "project_name": "halfseen",
        "project_description": "",
        "project_date": DATE,
        "time_format": "hh:mm:ss",
        "subjects_conf": {},
        "behaviors_conf": {},
        "observations": {},
        "behavioral_categories": [],
        "behavioral_categories_config": {},
        "independent_variables": {},
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
    }


def _empty_observation(video: Linked) -> dict[str, Any]:
    """With every key that BORIS reads without first looking for it."""
    file = video.path.as_posix()
    facts = {"length": video.duration_s + video.player_offset_s, "fps": video.fps, "hasVideo": True, "hasAudio": False}
    return {
        "type": "MEDIA",
        "date": DATE,
        "description": "",
        "time offset": 0.0,
        "observation time interval": [0, 0],
        "independent_variables": {},
        "close_behaviors_between_videos": False,
        "media_creation_date_as_offset": False,
        "media_scan_sampling_duration": 0,
        "image_display_duration": 1,
        "visualize_spectrogram": False,
        "visualize_waveform": False,
        "file": {str(player): [file] if player == 1 else [] for player in range(1, 9)},
        "media_info": {"offset": {"1": 0.0}, **{key: {file: value} for key, value in facts.items()}},
        "events": [],
    }
