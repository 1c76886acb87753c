"""The time column of a sensor log, as seconds from the first frame."""

import re
import warnings

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats.labels.times import as_text, numbers

UNITS_S = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "[uµμ]s|usecs?|micros|microseconds?": 1e-6,
    "ns|nsecs?|nanos|nanoseconds?": 1e-9,
    "mins?|minutes?": 60.0,
    "h|hours?": 3600.0,
}
GUESSED_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
TIME = "t|ts|times?|(time)?stamps?|date(time)?|clock|elapsed|epoch|uptime|zeit|temps|tiempo|tempo|tijd"
QUALIFIERS = "in|since|start|of|day|unix|utc|local|iso|rel|relative|abs|absolute|sample|sensor|system|device|hh|mm|ss"
COUNTER = r"unnamed( \d+)?|(frame|sample|row|packet|seq|sequence)( ?(no|nr|number|index|id|counter))?|index|idx|id"
EPOCH_S = (9e8, 4e9)  # 1998 to 2096
DAY_S = 86_400
LONGEST_INTERVAL_S = 5  # between rows, from which bare numbers may as well be milliseconds


def is_time_heading(heading: str) -> bool:
    """Whether `heading` says no more than "time", perhaps with a unit."""
    words = _words(heading)
    known = "|".join([TIME, QUALIFIERS, *UNITS_S])
    is_unit_alone = len(words) == 1 and len(words[0]) > 1 and words[0] != "min" and _unit_s(heading) is not None
    says_time = is_unit_alone or any(re.fullmatch(TIME, word) for word in words)
    return says_time and all(re.fullmatch(known, word) for word in words)


def bookkeeping_in(table: pd.DataFrame) -> list[str]:
    """The columns of `table` that hold times or row numbers, from which a network would learn the order by heart."""
    counters = [heading for heading in table if re.fullmatch(COUNTER, " ".join(_words(heading)))]
    return [*_time_headings(table), *counters]


def times_in(table: pd.DataFrame, duration_s: float | None) -> np.ndarray | None:
    """The time of each row, or NaN; None if there is no time column.

    Times count from the first frame. Dates, and others that begin too late for that, count from the first row.

    Args:
        table: A log with its headings.
        duration_s: The length of the recording, if known. It tells the unit where the heading names none.
    """
    headings = _time_headings(table)
    if not headings:
        return None
    read = {heading: own for heading in headings if (own := _stamps(table[heading], heading)) is not None}
    if not read:
        example = next(iter(table[headings[0]].dropna()), "")
        raise InputError(f"its column {headings[0]!r} holds {str(example)!r}, which is no time; write seconds there")
    # Of several, the finest; and of those, one that counts from the start.
    heading = min(read, key=lambda name: (-read[name][0].nunique(), read[name][0].min()))
    stamps, unit_s = read[heading]
    if stamps.nunique() == 1 and stamps.count() > 1:
        raise InputError(f"every row has the same time in {heading!r}; export the times with all their digits")
    unit_s = unit_s or _likely_unit_s(stamps, heading, duration_s)
    is_absolute = stamps.min() * unit_s > max((stamps.max() - stamps.min()) * unit_s, duration_s or 0)
    return _spread_out((stamps - stamps.min() if is_absolute else stamps) * unit_s)


def _time_headings(table: pd.DataFrame) -> list[str]:
    """The columns of `table` that hold times. Beside a plainer heading, `T` or `cycle time` is a reading."""
    plain = [heading for heading in table if is_time_heading(heading)]
    loose = [heading for heading in table if {"time", "timestamp"} & set(_words(heading))]
    return [heading for heading in plain if _words(heading) != ["t"]] or plain[:1] or loose[:1]


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200]).lower())


def _unit_s(heading: str) -> float | None:
    units_s = (unit_s for word in _words(heading) for form, unit_s in UNITS_S.items() if re.fullmatch(form, word))
    return next(units_s, None)


def _stamps(cells: pd.Series, heading: str) -> tuple[pd.Series, float | None] | None:
    """Numbers in the order of time, and their unit if it is known. None if most of the `cells` are no times."""
    if pd.api.types.is_numeric_dtype(cells):
        return (numbers(cells), _unit_s(heading)) if cells.count() else None
    text = as_text(cells)
    least = (text != "").sum() / 2
    sample = text[text != ""].iloc[:: len(text) // 100 + 1]
    if numbers(sample).count() > len(sample) / 2:
        return numbers(text), _unit_s(heading)
    if numbers(sample, "s").count() > len(sample) / 2:
        seconds = numbers(text, "s")
        seconds[seconds.notna()] = np.unwrap(seconds.dropna(), period=DAY_S)  # past midnight
        return seconds, 1.0
    seconds = _dates_s(text)
    return (seconds, 1.0) if seconds.count() > least else None


def _dates_s(text: pd.Series) -> pd.Series:
    """Seconds since 1970. Of the ways to read the dates, it takes that which reads most, and then the shortest log."""
    ways = []
    for way in ({"format": "ISO8601"}, {"dayfirst": True}, {"dayfirst": False}):
        with warnings.catch_warnings(action="ignore"):  # pandas says which order it took
            dates = pd.to_datetime(text, errors="coerce", utc=True, **way)
        ways.append((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
        if ways[0].count() == (text != "").sum():
            break
    return min(ways, key=lambda seconds: (-seconds.count(), seconds.max() - seconds.min()))


def _likely_unit_s(stamps: pd.Series, heading: str, duration_s: float | None) -> float:
    span = stamps.max() - stamps.min()
    if duration_s and span:
        return min(GUESSED_UNITS_S, key=lambda unit_s: abs(np.log(span * unit_s / duration_s)))
    interval = stamps.drop_duplicates().sort_values().diff().median()
    unit_s = next((unit_s for unit_s in GUESSED_UNITS_S if EPOCH_S[0] < stamps.min() * unit_s < EPOCH_S[1]), 1.0)
    if not span or interval * unit_s < LONGEST_INTERVAL_S:
        return unit_s
    raise InputError(
        f"its times go up by about {interval:g} a row, which may be seconds or milliseconds; "
        f"name the unit in the heading, as '{heading.strip()}_s' or '{heading.strip()}_ms'"
    )


def _spread_out(times_s: pd.Series) -> np.ndarray:
    """Where stamps are coarser than the rows, as whole seconds may be, each one's rows are spread up to the next."""
    rows = times_s.groupby(times_s)
    if rows.ngroups < 2 or rows.size().median() <= 2:  # a row that was logged twice is one moment
        return np.asarray(times_s, float)
    interval_s = np.median(np.diff(rows.size().index))
    return np.asarray(times_s + interval_s * rows.cumcount() / rows.transform("size"), float)
