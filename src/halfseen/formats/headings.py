"""What the headings of a table mean, as people word them."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from halfseen.core.errors import InputError

NAMED = {
    "video": "(video|clip|movie|media|recording)( ?file)?( ?(id|name|path))?|file( ?(name|path))?|path",
    "label": "(label|action|class|behaviou?r|activity)( ?(name|label))?",
    "score": "score",
    "subset": "subset|split",
}
# Used only where no column has one of the headings above.
LOOSELY_NAMED = {"label": "(event|step|task|gesture|category|annotation|code)( ?name)?", "video": "name|id"}
TIMED = {
    "start": "start|begin|beginning|onset|from",
    "end": "end|stop|offset|finish|to|until",
    "duration": "duration|length|dur",
    "moment": "",
}
UNITS = {  # in order of preference
    "s": "(s|secs?|seconds?|(hh? )?mm ss( (f+|ms|msec|sss))?|ss msec)?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "min": "mins?|minutes?",
    "frames": "frames?( (no|nr|number|index|idx|id))?",
}
FILLERS = {"time", "t", "in", "timestamp", "at"}
# The time in EthoVision's and The Observer's event logs, best first. Elsewhere these may mean something else.
CLOCKS = ("(trial|video|media|elapsed) time( s)?", "time relative sf", "time relative hmsf", "recording time( s)?")
CODERS = "observation id|coder|observer|annotator|rater"
SUBJECTS = r"(subject|person|actor|animal|individual|worker|operator|participant)( (id|name))?|modifiers?( \d+)?"


class Meaning(NamedTuple):
    name: str
    unit: str = "s"
    loose: bool = False


@lru_cache(4096)
def meaning(heading: str) -> Meaning | None:
    """What a column with this `heading` holds, if it is one that we use."""
    words = _words(heading)
    for loose, patterns in enumerate((NAMED, LOOSELY_NAMED)):
        if name := next((name for name, pattern in patterns.items() if re.fullmatch(pattern, words)), None):
            return Meaning(name, loose=bool(loose))
    tokens = re.sub(r"\b(t?)(start|begin|end|stop)(time|frame)?\b", r"\1 \2 \3", words).split()
    for name, pattern in TIMED.items():
        rest = [token for token in tokens if not re.fullmatch(pattern, token)]
        if len(rest) == len(tokens) - bool(pattern) and tokens:
            unit_words = " ".join(token for token in rest if token not in FILLERS)
            if unit := next((unit for unit, written in UNITS.items() if re.fullmatch(written, unit_words)), None):
                return Meaning(name, unit)
    return None


def _words(heading: object) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(heading)[:200]).lower()
    return re.sub(r"[\W_]+", " ", spaced).strip()


def _names(row: Iterable[str]) -> set[str]:
    return {found.name for heading in row if (found := meaning(heading))}


def is_header(row: list[str]) -> bool:
    """Whether `row` heads a table of labels."""
    names = _names(row)
    return "label" in names and bool(names & {"video", "start", "moment"} or clock(row))


def names_videos(row: list[str]) -> bool:
    """Whether a heading in `row` is that of recordings."""
    return "video" in _names(row)


def names_moments(row: list[str]) -> bool:
    """Whether `row` has a heading of times or frames, and something beside it."""
    return "moment" in _names(row) and len(row) > 1


def is_label(heading: str) -> bool:
    """Whether `heading` is that of actions' names."""
    return "label" in _names([heading])


def clock(row: Collection[str]) -> str | None:
    """The heading in `row` of an event log's time."""
    return next((heading for words in CLOCKS for heading in row if re.fullmatch(words, _words(heading))), None)


def of_coders(row: Iterable[str]) -> list[str]:
    """The headings in `row` that say whose coding an action is from. `Observation`, unlike ours, may hold remarks."""
    return [heading for heading in row if heading == "observation" or re.fullmatch(CODERS, _words(heading))]


def of_whom(row: Iterable[str]) -> list[str]:
    """The headings in `row` that tell apart actions of one class that may go on at once: subjects, coders and such."""
    return [heading for heading in row if re.fullmatch(SUBJECTS, _words(heading)) or of_coders([heading])]


def renamed(table: pd.DataFrame, keeping: Collection[str] = ()) -> tuple[pd.DataFrame, dict[str, str]]:
    """The `table` with our names on the columns that we use, and the unit of each. `keeping` are the user's own."""
    used = [bool(str(name).strip()) or (cells != "").any() for name, cells in table.items()]
    table = table.loc[:, used]
    headings = [str(column).strip() for column in table.columns]
    ranked: dict[str, list[tuple[tuple[bool, int, bool], int, str]]] = {}
    for column, heading in enumerate(headings):
        if heading not in keeping and (found := meaning(heading)):
            # Beside a column called "label", one called "action" is the user's own.
            rank = found.loose, list(UNITS).index(found.unit), heading.lower() != found.name
            ranked.setdefault(found.name, []).append((rank, column, found.unit))
    if "start" in ranked:
        ranked.pop("moment", None)
    if "end" in ranked or "start" not in ranked:
        ranked.pop("duration", None)
    names = [heading or f"column {number}" for number, heading in enumerate(headings, 1)]
    units = {}
    for name, candidates in ranked.items():
        best, chosen, units[name] = min(candidates)
        if len(rivals := [headings[column] for rank, column, _ in candidates if rank == best]) > 1:
            raise InputError(f"the columns {rivals} could each be the {name}; rename all but one")
        names = [name if column == chosen else f"{own} 2" if own == name else own for column, own in enumerate(names)]
    table = table.set_axis(names, axis=1)
    return table.loc[:, ~table.columns.duplicated()], units
