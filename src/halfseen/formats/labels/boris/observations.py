"""From the events of BORIS observations to rows.

An observation's clock starts at its time offset and runs on through the videos of its first player.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from halfseen.formats.labels.cells import Cells, Extras, action

OURS = "halfseen "  # starts a comment that holds our other columns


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


def as_cells(observations: list[Observation]) -> Cells:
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
