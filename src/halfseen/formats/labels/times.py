"""Numbers and times as people write them."""

import re
import unicodedata
from collections.abc import Mapping
from difflib import get_close_matches

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import BACKGROUND, OFFSET, Check, Context

END_SLACK_S = 0.5  # times are rounded, and features stop a window short of their video
SECONDS_IN = {"s": 1.0, "ms": 0.001, "min": 60.0, "frames": 1.0}
CLOCK_TIME = re.compile(r"(?:(\d{1,4}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d*)?)", re.ASCII)
TIMECODE = re.compile(r"(\d{1,2})[:;]([0-5]\d)[:;]([0-5]\d)([:;])(\d\d)", re.ASCII)  # the last two digits are frames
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


def for_sorting(cells: pd.Series, unit: str) -> np.ndarray:
    """Numbers in the order of the times in `cells`, which are in `unit`. NaN for any that is faulty or in doubt."""
    times = numbers(cells, unit).mask(cells.isin(_doubtful(cells, unit))).to_numpy(float)
    return np.where(np.isnan(times), [_timecode_s(text, 100) for text in as_text(cells)], times)


def as_seconds(cells: pd.Series, unit: str, videos: pd.Series, context: Context) -> pd.Series:
    """The times in `cells`, which are in `unit` or are timecodes, of the recordings in `videos`. NaN for the rest."""
    values = numbers(cells, unit)
    if unit == "frames":
        return frames_as_seconds(values, videos, context)
    seconds = values.to_numpy(float, copy=True)
    unread = np.flatnonzero(np.isnan(seconds))
    rates: dict[str, float] = {}
    for row, text, video in zip(unread, as_text(cells.iloc[unread]), videos.iloc[unread], strict=True):
        if TIMECODE.fullmatch(text):
            rates[video] = rates.get(video) or _frame_clock(video, context)[0]
            seconds[row] = _timecode_s(text, rates[video])
    return pd.Series(seconds, cells.index)


def _timecode_s(text: str, fps: float) -> float:
    if not (code := TIMECODE.fullmatch(text)) or int(code[5]) >= np.ceil(fps - 0.01):
        return np.nan
    minutes = 60 * int(code[1]) + int(code[2])
    seconds = 60 * minutes + int(code[3])
    nominal = round(fps)
    if abs(fps * 1.001 - nominal) > 0.01:
        return seconds + int(code[5]) / fps
    # At 29.97 frames a second, a timecode counts 30. After a semicolon, it skips some numbers to keep up.
    skipped = nominal // 15 * (minutes - minutes // 10) if code[4] == ";" else 0
    return (seconds * nominal + int(code[5]) - skipped) / fps


def frames_as_seconds(frames: pd.Series, videos: pd.Series, context: Context) -> pd.Series:
    """When each of `frames`, counted from 0, is first shown in its one of `videos`."""
    seconds = frames.to_numpy(float, copy=True)
    for name, rows in videos.groupby(videos.to_numpy()).indices.items():
        if np.isnan(seconds[rows]).all():
            continue
        fps, times_s = _frame_clock(name, context)
        steady_s = seconds[rows] / fps
        if times_s is not None:
            within = (seconds[rows] >= 0) & (seconds[rows] < len(times_s))
            steady_s = np.where(within, np.interp(seconds[rows], np.arange(len(times_s)), times_s), steady_s)
        seconds[rows] = steady_s
    return pd.Series(seconds, frames.index)


def _frame_clock(video: str, context: Context) -> tuple[float, np.ndarray | None]:
    """The rate at which labels count a recording's frames and, if those are its own, the time of each."""
    name = video if video in context.known else context.name_of(video)
    times_s = context.frame_times_s(name)
    own_fps = None if times_s is None else (len(times_s) - 1) / times_s[-1]
    given_fps = context.labels_fps or context.fps
    if own_fps and abs((given_fps or own_fps) / own_fps - 1) <= 0.01:
        return own_fps, times_s
    if own_fps and not context.labels_fps:
        raise InputError(
            f"its times are in frames, but {name} has {own_fps:.4g} a second and --fps says {given_fps:g}; "
            "give that rate as --labels-fps if it is the labels', or as --pose-fps if it is the poses'"
        )
    if given_fps:
        return given_fps, None
    if name not in context.known and any(context.frame_times_s(other) is not None for other in context.known):
        hint = "".join(f" (did you mean {other!r}?)" for other in get_close_matches(name, context.known, 1))
        raise InputError(f"no input is named {name!r}{hint}, so its frames have no times; add it or correct the name")
    raise InputError(f"its times are in frames, and nothing says how fast those of {name!r} go; give --fps")


def in_seconds(rows: pd.DataFrame, units: Mapping[str, str], context: Context) -> tuple[pd.DataFrame, list[Check]]:
    """The rows with a start and an end in seconds, and the checks of those."""
    last = "end" if "end" in rows else "duration"
    unit = {column: units.get(column, "s") for column in ("start", last)}
    times = {  # frames are added up before they are timed
        column: numbers(rows[column]) if own == "frames" else as_seconds(rows[column], own, rows.video, context)
        for column, own in unit.items()
    }
    unread = rows[times["start"].isna() & times[last].isna() & (rows.label == BACKGROUND)]
    checks = []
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
        times = {"start": times["start"], "end": times["start"] + times[last]}
        unit = unit | {"end": unit[last]}
    times = {c: frames_as_seconds(x, rows.video, context) if unit[c] == "frames" else x for c, x in times.items()}
    start = times["start"].round(6)
    end = times.get("end", times["start"] + times.get("duration", 0)).round(6)
    checks += [
        (start < 0, "the start {start} is negative; count from the first frame"),
        (end < start, f"the {last} {{{last}}} is before the start {{start}}; swap or correct them"),
        (end > limits.SECONDS.most, f"the {last} {{{last}}} is over the limit of a week; check its unit"),
    ]
    return rows.drop(columns=last).assign(start=start, end=end), checks


def from_first_frame(rows: pd.DataFrame, context: Context) -> pd.DataFrame:
    """`rows` that a player timed, on our clock. Those that end before the picture starts are left out."""
    offsets_s = rows.video.map({name: context.player_offset(name) for name in rows.video.unique()}).astype(float)
    if OFFSET in rows:
        offsets_s = numbers(rows[OFFSET]).fillna(offsets_s)
    start, end = ((rows[column] - offsets_s).round(6) for column in ("start", "end"))
    unseen = (start < 0) & (end <= 0)
    return rows.assign(start=start.clip(lower=0), end=end)[~unseen]


def past_the_end(rows: pd.DataFrame, context: Context) -> pd.Series:
    """What is wrong with each of `rows` that does not fit in its recording. Those of unknown length pass."""
    lengths_s = rows.video.map({name: context.durations(name) for name in rows.video.unique()}).astype(float)
    late = rows[(rows.end > lengths_s + END_SLACK_S) | (rows.start >= lengths_s)]
    messages = [
        f"{row.start:g} to {row.end:g} s runs past the recording's end at {lengths_s[row.Index]:.1f} s; "
        "count from the first frame, name a unit other than seconds in the heading, or correct the input's rate"
        for row in late.itertuples()
    ]
    return pd.Series(messages, late.index, object)


def stops_early(rows: pd.DataFrame, context: Context) -> bool:
    """Whether any recording is known to go on after the last of its `rows`."""
    ends_s = rows.groupby("video").end.max()
    return any(end_s + END_SLACK_S < (context.durations(name) or 0) for name, end_s in ends_s.items())
