"""Numbers and times as people write them."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import BACKGROUND, Check, Context

SECONDS_IN = {"s": 1.0, "ms": 0.001, "min": 60.0, "frames": 1.0}
CLOCK_TIME = re.compile(r"(?:(\d{1,4}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d*)?)", re.ASCII)
UNIT_AFTER = re.compile(r"(?<=\d) ?(s|sec|secs|seconds)$")
GROUPED = {  # digits in threes, which leaves no doubt about the decimal mark
    ",": re.compile(r"\d{1,3}((,\d{3})+\.\d*|(,\d{3}){2,})"),
    ".": re.compile(r"\d{1,3}((\.\d{3})+,\d*|(\.\d{3}){2,})"),
    " ": re.compile(r"\d{1,3}( \d{3})+([.,]\d*)?"),
}
DOUBTFUL = r"[1-9]\d{0,2}[%s]\d{3}"


def as_text(cells: pd.Series) -> pd.Series:
    codes, values = pd.factorize(cells.astype(object))
    return pd.Series(np.array([*(str(value).strip() for value in values), ""], object)[codes], cells.index, object)


def numbers(cells: pd.Series, unit: str = "") -> pd.Series:
    """In seconds if there is a `unit` of time. NaN for what is not a number."""
    if pd.api.types.is_timedelta64_dtype(cells):
        return cells.dt.total_seconds()
    try:
        values = cells.astype(float) * SECONDS_IN.get(unit, 1)
    except (ValueError, TypeError, OverflowError):
        codes, written = pd.factorize(as_text(cells))
        values = pd.Series(np.array([_number(text, unit) for text in written], float)[codes], cells.index)
    return values.where(np.isfinite(values))


def _number(text: str, unit: str) -> float:
    if ":" in text and unit in ("s", "min") and (clock := CLOCK_TIME.fullmatch(text)):
        return float(clock[1] or 0) * 3600 + float(clock[2]) * 60 + float(clock[3].replace(",", "."))
    try:
        return float(text.replace(",", ".")) * SECONDS_IN.get(unit, 1)
    except ValueError:
        plain = " ".join(unicodedata.normalize("NFKC", text).replace("'", " ").split())
        plain = UNIT_AFTER.sub("", plain) if unit == "s" else plain
        plain = next((plain.replace(mark, "") for mark, form in GROUPED.items() if form.fullmatch(plain)), plain)
        return np.nan if plain == text else _number(plain, unit)


def _doubtful(cells: pd.Series, unit: str) -> set[str]:
    """Cells such as 1,234 that could hold decimals or thousands, where the others do not show which."""
    written = [cell.strip() for cell in cells.unique() if isinstance(cell, str)]
    if unit == "s" and not any("," in cell for cell in written):
        return set()
    doubts: set[str] = set()
    for mark, other in (",.", ".,"):
        form = re.compile(DOUBTFUL % mark)
        marked = [cell for cell in written if cell.count(mark) == 1 and other not in cell]
        if all(form.fullmatch(cell) for cell in marked) and not (unit == "s" and len(marked) == len(written)):
            doubts.update(marked)
    return doubts


def _frames_as_seconds(frames: pd.Series, videos: pd.Series, context: Context) -> pd.Series:
    """When each frame, counted from 0, is first shown."""
    seconds = frames.to_numpy(float, copy=True)
    for name, rows in videos.groupby(videos.to_numpy()).indices.items():
        times_s = context.frame_times_s(name)
        fps = context.fps if times_s is None else (len(times_s) - 1) / times_s[-1]
        if not fps:
            raise InputError(f"its times are in frames, and nothing says how fast those of {name!r} go; give --fps")
        if context.fps and abs(context.fps / fps - 1) > 0.01:
            raise InputError(
                f"its times are in frames, but {name} has {fps:.4g} a second and --fps says {context.fps:g}; "
                "leave --fps out, or turn the labels into seconds with `halfseen convert --fps`"
            )
        steady_s = seconds[rows] / fps
        if times_s is not None:
            within = (seconds[rows] >= 0) & (seconds[rows] < len(times_s))
            steady_s = np.where(within, np.interp(seconds[rows], np.arange(len(times_s)), times_s), steady_s)
        seconds[rows] = steady_s
    return pd.Series(seconds, frames.index)


def in_seconds(rows: pd.DataFrame, units: Mapping[str, str], context: Context) -> tuple[pd.DataFrame, list[Check]]:
    """The rows with a start and an end in seconds, and the checks of those."""
    last = "end" if "end" in rows else "duration"
    unit = {column: units.get(column, "s") for column in ("start", last)}
    times = {column: numbers(rows[column], unit[column]) for column in unit}
    unread, checks = rows[times["start"].isna() & times[last].isna() & (rows.label == BACKGROUND)], []
    timed = ~rows.index.isin(unread.index[(as_text(unread.start) == "") & (as_text(unread[last]) == "")])
    for column in unit:
        cells = pd.concat([rows[other] for other in unit if unit[other] == unit[column]])
        advice = "write seconds, such as 12.5, or mm:ss" if unit[column] == "s" else f"write it in {unit[column]}"
        checks += [
            (times[column].isna() & timed, f"the {column} {{{column}!r}} is not a time; {advice}"),
            (
                rows[column].isin(_doubtful(cells, unit[column])),
                f"the {column} {{{column}!r}} could hold decimals or thousands; leave out any thousands separator, "
                "or give it one more decimal place",
            ),
        ]
    if last == "duration" and unit["start"] == unit[last]:
        times, unit = {"start": times["start"], "end": times["start"] + times[last]}, unit | {"end": unit[last]}
    times = {c: _frames_as_seconds(x, rows.video, context) if unit[c] == "frames" else x for c, x in times.items()}
    start, end = times["start"].round(6), times.get("end", times["start"] + times.get("duration", 0)).round(6)
    checks += [
        (start < 0, "the start {start} is negative; count from the first frame"),
        (end < start, f"the {last} {{{last}}} is before the start {{start}}; swap or correct them"),
        (end > limits.SECONDS.most, f"the {last} {{{last}}} is over the limit of a week; check its unit"),
    ]
    return rows.drop(columns=last).assign(start=start, end=end), checks
