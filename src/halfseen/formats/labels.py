"""Tables of labels or results, from a file or a DataFrame, checked and put in one form."""

import re
import unicodedata
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError, Problems
from halfseen.formats import VIDEO_SUFFIXES, activitynet, spreadsheet

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame

BACKGROUND = "background"
HEADINGS = {
    "video": "video|video ?(id|name|file)|file|file ?name|recording",
    "start": "(t ?)?(start|begin|onset)( ?time)?( ?(s|sec|secs|seconds))?",
    "end": "(t ?)?(end|stop|offset)( ?time)?( ?(s|sec|secs|seconds))?",
    "label": "label|action|class|behaviou?r|activity",
    "score": "score",
    "subset": "subset|split",
}
CLOCK_TIME = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d*)?)")


@dataclass(frozen=True)
class Labels:
    """`rows` has video, start, end and label, then the file's other columns. Its index is each row's place."""

    rows: pd.DataFrame
    source: str
    unit: str = "line "

    @property
    def actions(self) -> pd.DataFrame:
        return self.rows[self.rows.label != BACKGROUND]

    @property
    def videos(self) -> list[str]:
        return list(self.rows.video.unique())

    def place(self, index: object) -> str:
        return f"{self.source}, {self.unit}{index}"


def recording_name(written: str) -> str:
    """The stem of a stem, file name or path. A dot that starts no known extension is part of the name."""
    path = PureWindowsPath(unicodedata.normalize("NFC", written.strip()))
    return path.stem if path.suffix.lower() in (*VIDEO_SUFFIXES, ".npy", ".npz") else path.name


def read_names(source: TableSource) -> Labels:
    """Any table with a video column."""
    labels = _read(source, ["video"])
    return replace(labels, rows=labels.rows.assign(video=_text(labels.rows.video).map(recording_name)))


def read_labels(source: TableSource, subset: str | None = None, problems: Problems | None = None) -> Labels:
    """Faulty rows are an error or, given `problems`, are added to those and have their times blanked."""
    labels = _in_subset(_read(source, ["video", "start", "end", "label"]), subset)
    cells, faults = labels.rows, Problems()
    written = _text(cells.video)
    names = written.map({text: recording_name(text) for text in written.unique()}).astype(object)
    rows = cells.assign(
        video=names, start=_seconds(cells.start), end=_seconds(cells.end), label=_one_spelling(_text(cells.label))
    )
    timed = (rows.label != BACKGROUND) | (_text(cells.start) != "") | (_text(cells.end) != "")
    advice = "write seconds, such as 12.5, or mm:ss"
    checks = [
        (rows.video == "", "the video is blank; name the recording"),
        (rows.label == "", "the label is blank; name the action"),
        (timed & rows.start.isna(), "the start {start!r} is not a time; " + advice),
        (timed & rows.end.isna(), "the end {end!r} is not a time; " + advice),
        (rows.start < 0, "the start {start} is negative; count from the first frame"),
        (rows.end < rows.start, "the end {end} is before the start {start}; swap or correct them"),
        (_shares_stem(written, names), "{video!r} has the same name as a video in another folder; rename one"),
    ]
    if "score" in rows:
        rows["score"] = _numbers(cells.score)
        checks.append((timed & rows.score.isna(), "the score {score!r} is not a number; correct it"))
    for failed, message in checks:
        for index, row in cells[failed].to_dict("index").items():
            faults.append(f"{labels.place(index)} ({names[index]}): {message.format_map(row)}")
        rows.loc[failed, ["start", "end"]] = np.nan
    if problems is None:
        faults.raise_any()
    else:
        problems.extend(faults)
    return replace(labels, rows=rows[rows.video != ""])


def _read(source: TableSource, needed: list[str]) -> Labels:
    if isinstance(source, pd.DataFrame):
        labels = Labels(source.reset_index(drop=True), "the table", "row ")
    elif not (path := Path(source)).is_file():
        raise InputError(f"{path}: no such file; check the path")
    elif path.suffix.lower() == ".json":
        labels = Labels(activitynet.read(path), str(path), "")
    else:
        cells = spreadsheet.read(path, lambda row: set(needed) <= set(map(_meaning, row)))
        labels = Labels(pd.DataFrame() if cells is None else cells, str(path))
    columns = [str(column).strip() for column in labels.rows.columns]
    exact = {column.lower() for column in columns} & HEADINGS.keys()
    # Beside a column called "label", one called "action" is the user's own.
    meanings = [c if _meaning(c) in exact and c.lower() not in exact else _meaning(c) for c in columns]
    if not set(needed) <= set(meanings):
        raise InputError(f"{labels.source}: no header row names the columns {','.join(needed)}; add or correct it")
    for meaning in HEADINGS:
        if len(rivals := [c for c, m in zip(columns, meanings, strict=True) if m == meaning]) > 1:
            raise InputError(f"{labels.source}: the columns {rivals} could each be the {meaning}; rename all but one")
    rows = labels.rows.set_axis(meanings, axis=1)
    return replace(labels, rows=rows.loc[:, ~rows.columns.duplicated()])


def _meaning(heading: str) -> str:
    words = re.sub(r"[\W_]+", " ", heading.lower()).strip()
    return next((name for name, pattern in HEADINGS.items() if re.fullmatch(pattern, words)), heading)


def _in_subset(labels: Labels, subset: str | None) -> Labels:
    if subset is None:
        return labels
    subsets = _text(labels.rows.get("subset", pd.Series()))
    chosen = subsets.str.lower() == subset.lower()
    if not chosen.any():
        raise InputError(f"{labels.source}: there is no subset {subset!r}; it has {sorted(set(subsets)) or 'none'}")
    return replace(labels, rows=labels.rows[chosen])


def _text(cells: pd.Series) -> pd.Series:
    return cells.astype(object).fillna("").map(lambda cell: str(cell).strip()).astype(object)


def _numbers(cells: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(cells):
        cells = pd.to_numeric(_text(cells).str.replace(",", "."), errors="coerce")
    return cells.astype(float).replace([np.inf, -np.inf], np.nan)


def _seconds(cells: pd.Series) -> pd.Series:
    seconds = _numbers(cells)
    for index, text in _text(cells[seconds.isna()]).items():
        if match := CLOCK_TIME.fullmatch(text.replace(",", ".")):
            seconds[index] = float(match[1] or 0) * 3600 + float(match[2]) * 60 + float(match[3])
    return seconds


def label_key(label: str) -> str:
    """Labels that differ only by case, spaces or a full stop are one class."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())


def _one_spelling(labels: pd.Series) -> pd.Series:
    commonest_last = labels.value_counts().sort_index().sort_values(kind="stable").index
    spellings = {label_key(label): label for label in commonest_last} | {BACKGROUND: BACKGROUND}
    return labels.map({label: spellings[label_key(label)] for label in commonest_last}).astype(object)


def _shares_stem(written: pd.Series, names: pd.Series) -> pd.Series:
    folders = written.map({text: PureWindowsPath(text).parent.name or None for text in written.unique()})
    return folders.groupby(names).transform("nunique") > 1
