"""What a reader of one format hands over, before it is checked."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from halfseen.core.errors import InputError
from halfseen.core.names import Parts, parts_of, resolved

BACKGROUND = "background"
MAIN_COLUMNS = ["video", "start", "end", "label"]
# Columns that readers may add for `read_labels`, which removes them.
FAULT = "\0fault"  # what is wrong with a row. It counts only if the row is used
FILE = "\0file"  # of a folder
OFFSET = "\0offset"  # the player's offset that we added when we wrote the row

Check = tuple[pd.Series, str]  # the rows that fail, and a message with their cells' names in braces
ClassNames: TypeAlias = str | PathLike[str] | Sequence[str]  # a text file, names between commas, or a list
Extras = TypeAdapter(dict[str, str | int | float | bool])
_Notes = TypeAdapter(list[dict[str, str | int | float | bool]])


@dataclass(frozen=True)
class Context:
    """What the recordings at hand, and the user, can tell a reader."""

    fps: float | None = None  # of any file that does not state its own
    known: Mapping[str, Parts] = field(default_factory=dict)
    frame_times_s: Callable[[str], np.ndarray | None] = lambda name: None  # of each frame, then of the end
    encoding: str | None = None  # of text files; detected if None
    labels_fps: float | None = None  # the rate at which labels count frames, whatever the video's is
    classes: ClassNames | None = None  # the names of class numbers 0, 1, 2...
    durations: Callable[[str], float | None] = lambda name: None  # each recording's length in seconds
    player_offset: Callable[[str], float] = lambda name: 0.0  # the second at which players show its first frame

    def __post_init__(self) -> None:
        for option, fps in {"--fps": self.fps, "--labels-fps": self.labels_fps}.items():
            if fps is not None and not 0.001 <= fps <= 10_000:
                raise InputError(f"{option} is {fps}; give the frames a second, from 0.001 to 10000")
        try:
            b"\0\0\0\0".decode(self.encoding or "ascii")
        except (LookupError, ValueError) as error:
            raise InputError(f"--encoding is {self.encoding!r}; give one such as utf-8, cp1252 or cp932") from error

    def name_of(self, written: str) -> str:
        """The recording that a file means by the name or path `written`."""
        parts = parts_of(written)
        return resolved([parts], self.known)[parts][0]


@dataclass
class Cells:
    """`table` is indexed by each row's place in the file, and has our names for the columns that we know."""

    table: pd.DataFrame
    place: str = "line "
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns of time that are not in seconds
    left_out: Counter[str] = field(default_factory=Counter)
    optional: frozenset[str] = frozenset()  # recordings that are left out unless they are among the inputs
    whole: bool = False  # whether the format says that all of each recording was watched
    is_sampled: bool = False  # whether it has a label for each frame or tick, and so says nothing past its last
    player_clock: bool = False  # whether times are a video player's, whose 0 may come before the first frame

    @classmethod
    def of(cls, rows: Iterable[tuple[object, dict[str, Any]]], place: str = "", **others: Any) -> "Cells":
        rows = list(rows)
        table = pd.DataFrame([row for _, row in rows], [index for index, _ in rows], dtype=object)
        return cls(table.reindex(columns=list(dict.fromkeys([*MAIN_COLUMNS, *table.columns]))), place, **others)

    @classmethod
    def joined(cls, parts: Mapping[str, "Cells"]) -> "Cells":
        """One table of `parts` that have the same units. Each one's key goes before the places of its rows."""
        tables = [part.table.rename(index=lambda at, key=key: f"{key}{at}") for key, part in parts.items()]
        return cls(
            pd.concat(tables),
            place="",
            units=next((part.units for part in parts.values() if len(part.table)), {}),
            left_out=sum((part.left_out for part in parts.values()), Counter[str]()),
            optional=frozenset().union(*(part.optional for part in parts.values())),
            whole=all(part.whole for part in parts.values()),
            is_sampled=any(part.is_sampled for part in parts.values()),
            player_clock=any(part.player_clock for part in parts.values()),
        )


def action(video: object, start: object, end: object, label: object, /, **others: object) -> dict[str, Any]:
    return others | dict(zip(MAIN_COLUMNS, (video, start, end, label), strict=True))


def extras(row: Mapping[str, Any]) -> dict[str, Any]:
    """The cells of a row that most formats have no place for."""
    return {name: cell for name, cell in row.items() if name not in MAIN_COLUMNS and pd.notna(cell) and cell != ""}


def background_note(rows: pd.DataFrame) -> str:
    """The `background` rows among one recording's `rows`, as JSON, for formats that would show them as actions."""
    noted = [
        {name: row[name] for name in ("start", "end") if pd.notna(row[name])} | extras(row)
        for row in rows[rows.label == BACKGROUND].to_dict("records")
    ]
    return json.dumps(noted, default=str)


def noted_background(video: str, note: str) -> list[dict[str, Any]]:
    """The rows of `video` in a `note` that `background_note` made."""
    return [action(video, None, None, BACKGROUND) | row | {OFFSET: 0.0} for row in _Notes.validate_json(note)]


def lanes(rows: pd.DataFrame, *within: str) -> pd.Series:
    """For rows in order of start: the lowest number that no overlapping row with the same `within` has."""
    ends: dict[tuple[object, ...], list[float]] = {}
    numbers = []
    for start, end, *key in rows[["start", "end", *within]].itertuples(index=False):
        own = ends.setdefault(tuple(key), [])
        numbers.append(next((lane for lane, busy_until in enumerate(own) if busy_until <= start), len(own)))
        own[numbers[-1] : numbers[-1] + 1] = [end]
    return pd.Series(numbers, rows.index, int)
