"""What a reader of one format hands over, before it is checked."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from halfseen.core.errors import InputError
from halfseen.core.names import Parts

BACKGROUND = "background"
MAIN_COLUMNS = ["video", "start", "end", "label"]

Check = tuple[pd.Series, str]  # the rows that fail, and a message with their cells' names in braces
ClassNames: TypeAlias = str | PathLike[str] | Sequence[str]  # a text file, names between commas, or a list
Extras = TypeAdapter(dict[str, str | int | float | bool])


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


@dataclass
class Cells:
    """`table` is indexed by each row's place in the file, and has our names for the columns that we know."""

    table: pd.DataFrame
    place: str = "line "
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns of time that are not in seconds
    left_out: Counter[str] = field(default_factory=Counter)
    unfilmed: frozenset[str] = frozenset()  # recordings that were coded without a video
    whole: bool = False  # whether the format says that all of each recording was watched

    @classmethod
    def of(cls, rows: Iterable[tuple[object, dict[str, Any]]], place: str = "", **others: Any) -> "Cells":
        rows = list(rows)
        table = pd.DataFrame([row for _, row in rows], [index for index, _ in rows], dtype=object)
        return cls(table.reindex(columns=list(dict.fromkeys([*MAIN_COLUMNS, *table.columns]))), place, **others)


def action(video: object, start: object, end: object, label: object, /, **others: object) -> dict[str, Any]:
    return others | dict(zip(MAIN_COLUMNS, (video, start, end, label), strict=True))


def extras(row: Mapping[str, Any]) -> dict[str, Any]:
    """The cells of a row that most formats have no place for."""
    return {name: cell for name, cell in row.items() if name not in MAIN_COLUMNS and pd.notna(cell) and cell != ""}


def lanes(rows: pd.DataFrame, *within: str) -> pd.Series:
    """For rows in order of start: the lowest number that no overlapping row with the same `within` has."""
    ends: dict[tuple[object, ...], list[float]] = {}
    numbers = []
    for start, end, *key in rows[["start", "end", *within]].itertuples(index=False):
        own = ends.setdefault(tuple(key), [])
        numbers.append(next((lane for lane, busy_until in enumerate(own) if busy_until <= start), len(own)))
        own[numbers[-1] : numbers[-1] + 1] = [end]
    return pd.Series(numbers, rows.index, int)
