"""Recordings laid end to end on one clock, where a camera split a shift into files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from halfseen.core.coverage import NO_SPANS, without
from halfseen.core.errors import InputError
from halfseen.core.segments import merged
from halfseen.extraction.inputs import Source
from halfseen.formats.annotations import Annotations
from halfseen.formats.people import is_unnamed, people_in, person_keys

STAMP = re.compile(r"(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_T ]?(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)")
GOPRO = re.compile(r"G[HX](\d\d)(\d{4})")  # chapter, then recording
JOINED_GAP_S = (-3, 30)  # from one file's end to the next one's start
CUT_WITHIN_S = 0.5


@dataclass(frozen=True)
class Shift:
    sources: list[Source]
    offsets_s: list[float]
    started: datetime | None

    @property
    def name(self) -> str:
        first = self.sources[0].given.name
        return first if len(self.sources) == 1 else f"{first} to {self.sources[-1].given.name}"

    @property
    def duration_s(self) -> float:
        return self.offsets_s[-1] + self.sources[-1].given.duration_s

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """This shift's rows, on its clock. An action that the end of a file cut in two is one again."""
        offsets_s = table.video.map({s.given.name: at for s, at in zip(self.sources, self.offsets_s, strict=True)})
        rows = table.assign(start=table.start + offsets_s, end=table.end + offsets_s)[offsets_s.notna()]
        rows = rows.astype({"start": float, "end": float}).sort_values(["start", "end"]).reset_index(drop=True)
        for source, cut_s in zip(self.sources[1:], self.offsets_s[1:], strict=True):
            lasting = rows.end > rows.start
            after = rows[lasting & (rows.video == source.given.name) & (rows.start < cut_s + CUT_WITHIN_S)]
            before = rows[lasting & (rows.start < cut_s) & (rows.end > cut_s - CUT_WITHIN_S)]
            for first, second in _halves(before, after):
                rows.loc[first, "end"] = rows.end[second]
                rows = rows.drop(second)
        return rows.reset_index(drop=True)

    def uncovered(self, annotations: Annotations) -> np.ndarray:
        """The spans of this shift's files, on its clock, that the `annotations` say nothing about."""
        spans = [
            without(np.array([[0, source.given.duration_s]]), annotations.coverage.get(source.given.name, NO_SPANS))
            + offset_s
            for source, offset_s in zip(self.sources, self.offsets_s, strict=True)
        ]
        return merged(np.concatenate(spans))

    def clock(self, time_s: float) -> str:
        if self.started:
            return f"{self.started + pd.Timedelta(seconds=time_s):%Y-%m-%d %H:%M:%S}"
        return f"{time_s // 3600:.0f}:{time_s % 3600 // 60:02.0f}:{time_s % 60 // 0.1 / 10:04.1f}"


def shifts_of(sources: Sequence[Source], join: bool = False, start: str | datetime | None = None) -> list[Shift]:
    """Files join where their own times show that one follows another. `join` or `start` joins all, by name."""
    by_name = sorted(sources, key=_order)
    if join or start:
        try:
            started = datetime.fromisoformat(start) if isinstance(start, str) else start or _started(by_name[0])
        except ValueError as error:
            raise InputError(f"the start {start!r} is not a date and time; write it as 2026-03-02T06:00") from error
        offsets_s = pd.Series([0.0, *(source.given.duration_s for source in by_name[:-1])]).cumsum().tolist()
        return [Shift(by_name, offsets_s, started and started.replace(tzinfo=None))]
    shifts: list[Shift] = []
    for source in sorted(by_name, key=lambda source: _started(source) or datetime.min):
        started = _started(source)
        for shift in shifts[-20:]:  # other cameras' files may lie between
            if (gap_s := _gap_s(shift, source, started)) is not None:
                shift.offsets_s.append(shift.duration_s + gap_s)
                shift.sources.append(source)
                break
        else:
            shifts.append(Shift([source], [0.0], started))
    return shifts


def _halves(before: pd.DataFrame, after: pd.DataFrame) -> list[tuple[int, int]]:
    """Pairs of rows, on either side of a cut, that are one action. A track's number may change with the file."""
    offers = []
    for first, label, person in zip(before.index, before.label, person_keys(before), strict=True):
        for second, next_label, next_person in zip(after.index, after.label, person_keys(after), strict=True):
            are_unnamed = all(map(is_unnamed, people_in(person) + people_in(next_person)))
            if label == next_label and (person == next_person or are_unnamed):
                offers.append((person != next_person, -first, second))
    pairs: dict[int, int] = {}
    for _, negative_first, second in sorted(offers):
        if -negative_first not in pairs and second not in pairs.values():
            pairs[-negative_first] = second
    return list(pairs.items())


def _gap_s(shift: Shift, source: Source, started: datetime | None) -> float | None:
    """None unless `source` goes on from `shift`: by the same camera, as far as names show, and without a long break."""
    last = shift.sources[-1].given.name
    name = source.given.name
    if (one := GOPRO.fullmatch(last)) and (other := GOPRO.fullmatch(name)):
        return 0 if (int(one[1]) + 1, one[2]) == (int(other[1]), other[2]) else None
    cameras = {STAMP.sub("", x) if STAMP.search(x) else re.sub(r"\d+$", "", x) for x in (last, name)}
    if not (started and shift.started) or started == shift.started or len(cameras) > 1:
        return None
    gap_s = (started - shift.started).total_seconds() - shift.duration_s
    return max(gap_s, 0) if JOINED_GAP_S[0] <= gap_s <= JOINED_GAP_S[1] else None


def _started(source: Source) -> datetime | None:
    if stamp := STAMP.search(source.given.name):
        with suppress(ValueError):
            return datetime(*map(int, stamp.groups()))  # type: ignore[arg-type]
    return source.video.created if source.video else None


def _order(source: Source) -> str:
    name = GOPRO.sub(r"G\2\1", source.given.name)
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
