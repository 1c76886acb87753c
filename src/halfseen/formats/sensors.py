"""Sensor readings, from an array or from a table with a time column, on one steady clock."""

import csv
import io
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.blocks import by_blocks
from halfseen.core.errors import DamagedError, InputError
from halfseen.core.timeline import Timeline
from halfseen.formats import arrays, features, headings, stamps
from halfseen.formats.labels.times import as_text, numbers
from halfseen.formats.reading import read_text, reading

TIMELINE = Timeline(30.0)
SUFFIXES = (".csv", ".tsv", *features.SUFFIXES)
WANTED = "sensor readings; save an array of steps x channels, or a CSV with a header and a time column"
SEPARATORS = "\t;|,"  # a comma comes last, since beside the others it is a decimal mark
TOP_LINES = 100
SWITCHES = {"true": "1", "false": "0", "on": "1", "off": "0", "yes": "1", "no": "0"}
SHORTEST_GAP_S = 0.5
GAP_INTERVALS = 5  # a silence is a gap if it is this many times as long as those around it
NEIGHBOURS = 15
OCCASIONAL = 10  # a channel that is read this many times less often than the rows come holds its last value


class Readings(NamedTuple):
    path: Path
    values: np.ndarray  # steps of TIMELINE x channels; NaN in a channel's gaps
    columns: tuple[str, ...]  # the channels' headings in lower case; an array has none
    is_timed: bool  # whether the file has its own times, or went by a rate

    @property
    def duration_s(self) -> float:
        return TIMELINE.to_seconds(len(self.values))


def read_sensors(
    path: Path, rate_hz: float | None = None, encoding: str | None = None, duration_s: float | None = None
) -> Readings:
    """The readings in one file.

    Args:
        path: An array of steps x channels, or a table with a header.
        rate_hz: The rows a second of a file that has no time column.
        encoding: That of a table, if it cannot be told.
        duration_s: The length of the recording, if known. It tells the unit of times whose heading names none.
    """
    with reading(path, WANTED):
        is_array = path.suffix.lower() in features.SUFFIXES
        times_s, columns, values = (None, (), read_array(path)) if is_array else _read_table(path, encoding, duration_s)
        is_timed = times_s is not None
        if times_s is None:
            if not rate_hz:
                kind = "an array has no times" if is_array else "no column has a heading such as time or time_ms"
                raise InputError(f"{kind}; give --sensors-rate, the number of rows a second")
            times_s = Timeline(rate_hz).to_seconds(np.arange(len(values)))
        end_s = times_s.max() + (np.median(np.diff(np.unique(times_s))) if np.ptp(times_s) else 0)
        limits.SECONDS.check(end_s)
        steps = max(1, TIMELINE.count(end_s), round(TIMELINE.to_steps(times_s.max())) + 1)
        limits.ARRAY_BYTES.check(4 * steps * values.shape[1])
        return Readings(path, by_blocks(np.asarray, _resampled(times_s, values, steps)), columns, is_timed)


def read_array(path: Path) -> np.ndarray:
    """The steps x channels in the file at `path`. An array of one axis is one channel."""
    with arrays.opened(path, WANTED) as stored:
        if len(stored) != 1 or len(next(iter(stored.values())).shape) not in (1, 2):
            shapes = [one.shape for one in stored.values()]
            raise InputError(f"its arrays have the shapes {shapes}; save one array of steps x channels")
        values = next(iter(stored.values())).values()
        if not values.size:
            raise DamagedError("the array is empty; export the readings again")
        values = values.reshape(len(values), -1)
        if values.shape[1] > max(len(values), limits.COLUMNS.most):
            raise InputError(f"the array looks transposed, at {values.shape}; save it as steps x channels")
        limits.COLUMNS.check(values.shape[1])
        return values


def is_table(path: Path) -> bool:
    """Whether the file at `path` is a table with a time column, no labels, and mostly numbers."""
    if path.suffix.lower() not in SUFFIXES[:2] or not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        top = list(islice(file, TOP_LINES))
    skipped, separator = _header(top)
    rows = [_cells(line, separator) for line in top[skipped:] if line.strip()]
    if len(rows) < 2 or headings.is_header(rows[0]):
        return False
    is_number = numbers(pd.Series([cell for row in rows[1:] for cell in row if cell.strip()], dtype=object)).notna()
    return any(map(stamps.is_time_heading, rows[0])) and bool(is_number.mean() >= 0.5)


def _read_table(
    path: Path, encoding: str | None, duration_s: float | None
) -> tuple[np.ndarray | None, tuple[str, ...], np.ndarray]:
    """Each row's time if it has one, the channels' names, and rows x channels."""
    file = io.StringIO(read_text(path, limits.POSE_TEXT_BYTES, encoding), newline=None)
    top = list(islice(file, TOP_LINES))
    if sum(bool(line.strip()) for line in top) < 2:
        raise DamagedError("it holds no readings; export them again")
    skipped, separator = _header(top)
    header = _cells(top[skipped], separator)
    limits.COLUMNS.check(len(header))
    if numbers(pd.Series(header, dtype=object)).notna().all():
        raise InputError("it has no header; add a first row that names the time column and each channel")
    file.seek(0)
    decimal = "," if separator != "," and "," in "".join(top[skipped + 1 :]) else "."
    table = pd.read_csv(
        file, sep=separator, skiprows=skipped, decimal=decimal, index_col=False, skipinitialspace=True, low_memory=False
    )
    times_s = stamps.times_in(table, duration_s)
    if times_s is not None:
        is_kept = times_s > -TIMELINE.to_seconds(0.5)  # not before the first frame, and not blank
        if not is_kept.any():
            raise InputError("all of its times are negative; count from the first frame")
        table = table[is_kept]
        times_s = times_s[is_kept]
    channels = {}
    for heading, cells in table.drop(columns=stamps.bookkeeping_in(table)).items():
        if (values := _numbers_in(cells)) is not None:
            channels[str(heading).strip().casefold()] = values
    if not channels:
        raise InputError(f"none of its columns, {header}, holds readings; give each channel a column of numbers")
    return times_s, tuple(channels), np.column_stack(list(channels.values()))


def _header(top: list[str]) -> tuple[int, str]:
    """How many of the `top` lines are over the header, and the separator."""
    filled = [line for line in top if line.strip()]
    later = filled[len(filled) // 2 :]
    separator = next((mark for mark in SEPARATORS if sum(mark in line for line in later) > len(later) / 2), ",")
    width = np.median([len(_cells(line.rstrip(f"{separator} \n"), separator)) for line in later] or [0])
    rows = {skipped: [cell for cell in _cells(line, separator) if cell.strip()] for skipped, line in enumerate(top)}
    full = [skipped for skipped, row in rows.items() if len(row) >= max(width - 1, 1)]  # an index has no heading
    timed = [skipped for skipped in full if len(rows[skipped]) > 1 and any(map(stamps.is_time_heading, rows[skipped]))]
    return (timed[-1:] or full or [0])[0], separator


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])


def _numbers_in(cells: pd.Series) -> np.ndarray | None:
    """None for a column that is blank, or mostly text."""
    written = cells.count()
    if not pd.api.types.is_numeric_dtype(cells):
        cells = as_text(cells).str.lower().replace(SWITCHES)
        written = (cells.str.strip("-?") != "").sum()
    values = numbers(cells)
    return values.to_numpy(float) if values.count() > written / 2 else None


def _resampled(times_s: np.ndarray, values: np.ndarray, steps: int) -> np.ndarray:
    """Rows at these times, in any order, on TIMELINE. Those of one step are averaged, and the rest interpolated."""
    at = TIMELINE.to_steps(times_s)
    step_of_row = np.rint(at).astype(int).clip(0)
    grid = np.arange(steps)
    occupied = np.flatnonzero(np.bincount(step_of_row))
    usual_interval = np.median(np.diff(occupied)) if len(occupied) > 1 else np.inf
    has_reading = np.zeros(steps, bool)
    result = np.full((steps, values.shape[1]), np.nan, np.float32)
    for channel in range(values.shape[1]):
        column = values[:, channel].astype(float)
        is_read = np.abs(column) <= np.finfo(np.float32).max  # and so not NaN
        counts = np.bincount(step_of_row[is_read], minlength=steps)
        if not len(own := np.flatnonzero(counts)):
            continue
        has_reading[own] = True
        moments, means = (np.bincount(step_of_row[is_read], x[is_read])[own] / counts[own] for x in (at, column))
        if (np.median(np.diff(own)) if len(own) > 1 else np.inf) > OCCASIONAL * usual_interval:
            result[:, channel] = means[(own.searchsorted(grid, "right") - 1).clip(0)]
        else:
            result[:, channel] = np.where(_in_gaps(own, steps), np.nan, np.interp(grid, moments, means))
    # A row of blanks says outright that nothing was read, however short the loss.
    result[np.interp(grid, occupied, has_reading[occupied]) < 0.5] = np.nan
    return result


def _in_gaps(read: np.ndarray, steps: int) -> np.ndarray:
    """Whether each of so many `steps` is in a long silence between, before or after the steps that were `read`."""
    silences = np.diff(read, prepend=-1, append=steps)
    usual = pd.Series(silences[1:-1]).rolling(NEIGHBOURS, min_periods=1, center=True).median().to_numpy()
    usual = np.pad(usual, 1, "edge") if len(usual) else np.zeros(2)
    is_gap = silences > np.maximum(GAP_INTERVALS * usual, TIMELINE.to_steps(SHORTEST_GAP_S))
    in_gap = np.repeat(is_gap, silences)[:steps]
    in_gap[read] = False
    return in_gap
