"""From the events of BORIS observations to rows.

An observation's clock starts at its time offset and runs on through the videos of its first player.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError, warn
from halfseen.formats.labels.cells import BACKGROUND, FAULT, OFFSET, Cells, Context, Extras, action, noted_background
from halfseen.formats.labels.events import START, STOP, paired
from halfseen.formats.labels.times import frames_as_seconds

OURS = "halfseen "  # starts a comment that holds our other columns
STATE = "STATE"  # a start or a stop, whichever is due
LANE = re.compile(r"(^| )overlap \d+$")  # ends the subject that we give an action that overlaps one of its class


class Event(NamedTuple):
    place: str
    time_s: float
    status: str  # START, STOP, POINT or STATE
    subject: str
    behaviour: str
    modifier: str
    comment: str

    @property
    def key(self) -> tuple[str, str, str]:
        """What BORIS pairs events by."""
        return self.subject, self.behaviour, self.modifier


class Medium(NamedTuple):
    file: str
    start_s: float = 0  # on the observation's clock
    length_s: float = np.nan


@dataclass
class Observation:
    name: str
    media: list[Medium]  # in order of start. A live observation has one, of its own name
    events: list[Event] = field(default_factory=list)  # in order of time
    has_media: bool = True
    is_whole: bool = True
    fault: str | None = None  # why its events cannot be placed
    background: str | None = None  # in one that we wrote, a `background_note`
    player_offset_s: float | None = None  # likewise, what we added to its times


def end_to_end(name: str, files: Iterable[str], lengths_s: Iterable[float], offset_s: float) -> list[Medium]:
    """`files` of `lengths_s`, played in a row from `offset_s`. If they cannot be placed, one medium called `name`."""
    media = []
    for file, length_s in zip(files, lengths_s, strict=True):
        media.append(Medium(file, offset_s, length_s))
        offset_s += length_s
    if media and not np.isnan(media[-1].start_s):
        return media
    return [Medium(name, media[0].start_s if media else offset_s)]


def of_pictures(
    name: str, folders: list[str], events: list[Event], context: Context, lapse_s: float = 0
) -> Observation:
    """The observation `name` of `folders` of pictures, `lapse_s` apart. The times of `events` are picture numbers.

    Those count from 1, and on through the folders.
    """
    clocks = [context.frame_times_s(context.name_of(folder)) for folder in folders]
    counts = [np.nan if times_s is None else len(times_s) - 1 for times_s in clocks]
    media = end_to_end(name, folders, counts, 1)
    if len(media) < len(folders):
        return Observation(name, media, events, fault=f"its pictures are in {folders}; give those folders as videos")
    numbers = np.array([event.time_s for event in events])
    firsts = np.array([medium.start_s for medium in media])
    in_folder = (firsts.searchsorted(numbers, "right") - 1).clip(0)
    frames = pd.Series(numbers - firsts[in_folder])
    try:
        if lapse_s and not (context.fps or context.labels_fps) and clocks[0] is None:
            seconds = frames * lapse_s
        else:
            seconds = frames_as_seconds(frames, pd.Series([media[at].file for at in in_folder]), context)
    except InputError as error:
        return Observation(name, media, events, fault=str(error))
    media = end_to_end(name, folders, [np.nan if times_s is None else times_s[-1] for times_s in clocks], 0)
    timed = [
        event._replace(time_s=media[at].start_s + time_s)
        for event, at, time_s in zip(events, in_folder, seconds, strict=True)
    ]
    return Observation(name, media, timed)


def as_cells(observations: list[Observation], source: str) -> Cells:
    """The rows of `observations`, which are from the file `source`."""
    rows: list[tuple[str, dict[str, Any]]] = []
    left_out = Counter[str]()
    files = Counter(medium.file for observation in observations for medium in observation.media)
    for observation in observations:
        own = [*_rows(observation, left_out)]
        noted = noted_background(observation.media[0].file, observation.background or "[]")
        own += [(observation.name, row) for row in noted]
        shares_a_video = any(files[medium.file] > 1 for medium in observation.media)
        rows += [(place, {"observation": observation.name} | row if shares_a_video else row) for place, row in own]
    named = {row["video"] for _, row in rows}
    empty = {medium.file: one for one in observations for medium in one.media if medium.file not in named}
    rows += [(one.name, action(file, None, None, BACKGROUND, observation=one.name)) for file, one in empty.items()]
    if uncoded := sorted({one.name for one in empty.values() if not one.events and one.background is None}):
        warn(f"{source}: {len(uncoded)} observation(s) have no events, such as {uncoded[0]!r}, and count as empty.")
    is_whole = all(one.is_whole for one in observations)
    is_marked_in_part = any(row["label"] == BACKGROUND and row["start"] is not None for _, row in rows)
    return Cells.of(
        rows,
        left_out=left_out,
        optional=frozenset([*empty, *(one.name for one in observations if not one.has_media)]),
        whole=is_whole and not is_marked_in_part,
        player_clock=True,
    )


def _rows(observation: Observation, left_out: Counter[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    events = observation.events
    media = observation.media
    starts_s = np.array([medium.start_s for medium in media])
    statuses, faults = _statuses(events)
    for opening, closing in paired(zip((event.key for event in events), statuses, strict=True), left_out):
        event = events[opening]
        others = _columns(event, observation.name)
        if fault := observation.fault or faults.pop(event.key, None):
            others[FAULT] = fault
        if observation.player_offset_s is not None:
            others[OFFSET] = observation.player_offset_s
        start_s = event.time_s
        end_s = events[closing].time_s
        first = max(int(starts_s.searchsorted(start_s, "right")) - 1, 0)
        last = max(int(starts_s.searchsorted(end_s)) - 1, first)
        for index in range(first, last + 1):  # a state that goes on into the next video is cut there
            medium = media[index]
            own_start_s = start_s - medium.start_s if index == first else 0
            own_end_s = end_s - medium.start_s if index == last else medium.length_s
            yield event.place, action(medium.file, own_start_s, own_end_s, event.behaviour, **others)


def _statuses(events: list[Event]) -> tuple[list[str], dict[tuple[str, str, str], str]]:
    """Each event's status, and a message for each key of which a press is missing.

    BORIS takes every second press as a stop, so a missing one turns all later pauses into the behaviour.
    """
    statuses = [event.status for event in events]
    presses: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for position, event in enumerate(events):
        if event.status == STATE:
            statuses[position] = STOP if len(presses[event.key]) % 2 else START
            presses[event.key].append(position)
    faults = {
        key: f"{key[1]!r} was pressed {len(own)} times, so one key press is missing and which are starts cannot be "
        "known; add it in BORIS"
        for key, own in presses.items()
        if len(own) % 2 and len(own) > 1
    }
    return statuses, faults


def _columns(event: Event, observation: str) -> dict[str, Any]:
    """What was chosen in BORIS counts for more than what our comment remembers."""
    noted, comment = _split_comment(event.comment)
    if noted is None:
        columns: dict[str, Any] = {"subject": "", "modifier": "", "observation": observation}
        subject = event.subject
    else:
        columns = noted
        subject = LANE.sub("", event.subject)
    if subject and subject != str(columns.get("person")):
        columns |= {"subject": subject, "person": subject}
    elif subject:
        columns.setdefault("subject", subject)
    return columns | {name: text for name, text in {"modifier": event.modifier, "comment": comment}.items() if text}


def _split_comment(comment: str) -> tuple[dict[str, Any] | None, str]:
    """Our columns, if it holds any, and what a person wrote around them."""
    before, mark, rest = comment.partition(OURS + "{")
    if not mark:
        return None, comment
    try:
        noted, length = json.JSONDecoder().raw_decode("{" + rest)
        return Extras.validate_python(noted), f"{before.strip()} {rest[length - 1 :].strip()}".strip()
    except (ValueError, RecursionError):
        return None, comment
