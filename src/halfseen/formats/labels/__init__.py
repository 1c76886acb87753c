"""Labels or results, from any file we read or a DataFrame, checked and put in one form."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from halfseen.core.errors import InputError, Problems, warn
from halfseen.core.names import Parts, parts_of, resolved
from halfseen.formats import headings, spreadsheet
from halfseen.formats.labels import codings, files, table
from halfseen.formats.labels.cells import (
    BACKGROUND,
    FAULT,
    FILE,
    MAIN_COLUMNS,
    OFFSET,
    Cells,
    Check,
    ClassNames,
    Context,
)
from halfseen.formats.labels.spelling import label_key, one_spelling, spelled_as
from halfseen.formats.labels.times import as_text, from_first_frame, in_seconds, numbers, past_the_end, stops_early
from halfseen.formats.reading import read_text
from halfseen.progress import say

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame
NameSource: TypeAlias = TableSource | Iterable[str | PathLike[str]]


__all__ = [
    "BACKGROUND",
    "ClassNames",
    "Context",
    "Labels",
    "NameSource",
    "TableSource",
    "check_one_label_each",
    "label_key",
    "read_labels",
    "read_names",
    "spelled_as",
]

MOST_FAULTS = 1000


@dataclass(frozen=True)
class Labels:
    """`rows` has video, start, end and label (for clips, no start and end), then the file's other columns."""

    rows: pd.DataFrame
    source: str
    places: pd.Index  # of each row, by its number in `rows`, as in "line 7"
    unit: str = ""
    paths: Mapping[str, Parts] = field(default_factory=dict)  # of each recording, as it was written
    left_out: Mapping[str, int] = field(default_factory=dict)
    whole: bool = False  # whether the format says that all of each recording was watched

    @property
    def is_clips(self) -> bool:
        return "start" not in self.rows

    @property
    def actions(self) -> pd.DataFrame:
        """A clip of background is a class like any other."""
        return self.rows if self.is_clips else self.rows[self.rows.label != BACKGROUND]

    @property
    def videos(self) -> list[str]:
        return list(self.rows.video.unique())

    def place(self, index: int) -> str:
        return f"{self.source}, {self.unit}{self.places[index]}"

    def of(self, videos: Iterable[str]) -> "Labels":
        return replace(self, rows=self.rows[self.rows.video.isin(list(videos))])


def read_labels(
    source: TableSource,
    subset: str | None = None,
    problems: Problems | None = None,
    context: Context | None = None,
    every_coding: bool = False,
) -> Labels:
    """The labels in `source`: a file, a folder of them or a DataFrame.

    `subset` keeps to one split, observation, tier or coder. Faulty rows are an error or, given `problems`, are added
    to those and have their times blanked. `context` says what is known of the recordings, whose lengths the times are
    checked against. A recording that was coded twice is a fault, unless `every_coding` is wanted.
    """
    context = context or Context()
    cells, name = _cells(source, context)
    with _about(name):
        if subset is not None:
            cells = replace(cells, table=codings.in_subset(cells.table, subset))
        labels, checks = _named(cells, name, context)
        written = cells.table.reset_index(drop=True).loc[labels.rows.index]
        rows, cell_checks = _parsed(labels.rows, cells.units, context)
    # In each part, the messages of the rows that fail.
    failures = [_messages(written[failed], message) for failed, message in checks + cell_checks]
    if FAULT in rows:
        stated = rows[FAULT].dropna()
        failures = [stated, *(part.drop(stated.index, errors="ignore") for part in failures)]
    if "start" in rows:
        rows = _without_times(rows, failures)
        if cells.player_clock:
            seen = from_first_frame(rows, context)
            early = Counter({"action(s) before the first frame": len(rows) - len(seen)})
            labels = replace(labels, left_out=Counter(labels.left_out) + early)
            rows = seen
        failures.append(past_the_end(rows, context))
        rows = _without_times(rows, failures[-1:])
        if cells.is_sampled and stops_early(rows, context):
            labels = replace(labels, whole=False)
    faults = Problems(
        f"{labels.place(index)} ({rows.video[index]}): {message}"
        for part in failures
        for index, message in part.head(MOST_FAULTS).items()
    )
    if not every_coding:
        faults += [f"{name}: {message}" for message in codings.coded_twice(rows)]
    if problems is None:
        faults.raise_any()
    else:
        problems.extend(faults)
    _say_what_was_done(labels)
    return replace(labels, rows=_tidied(rows))


def read_names(source: NameSource, context: Context | None = None) -> Labels:
    """The recordings in `source`: any label file, any table with a video column, or a list of names or paths.

    They are named as in `context`, where it knows them.
    """
    context = context or Context()
    if isinstance(source, pd.DataFrame):
        cells = Cells(headings.renamed(source.reset_index(drop=True))[0], "row ")
        name = "the table"
    elif isinstance(source, str | PathLike):
        cells = _named_in_file(Path(source).expanduser(), context)
        name = str(source)
    elif isinstance(source, Iterable):
        cells = Cells(pd.DataFrame({"video": list(source)}, dtype=object), "item ")
        name = "the list"
    else:
        raise InputError(f"{source!r} names no recordings; give a label file, a table or a list of names")
    if "video" not in cells.table:
        raise InputError(f"{name}: no heading names the video column; add or correct it")
    labels, checks = _named(cells, name, context)
    Problems(
        f"{labels.place(index)}: {message.format(video=cells.table.video.iloc[index])}"
        for failed, message in checks
        for index in labels.rows.index[failed][:MOST_FAULTS]
    ).raise_any()
    return labels


def _named_in_file(path: Path, context: Context) -> Cells:
    try:
        return files.read(path, replace(context, labels_fps=context.labels_fps or 100))  # any rate will do
    except InputError:
        if not path.is_file():
            raise
        text = None if path.suffix.lower() == ".xlsx" else read_text(path, encoding=context.encoding)
        if not (sheets := spreadsheet.read(path, headings.names_videos, text)):
            raise
        return Cells(headings.renamed(sheets[0].cells)[0])


def _cells(source: TableSource, context: Context) -> tuple[Cells, str]:
    if isinstance(source, str | PathLike):
        return files.read(Path(source).expanduser(), context), str(source)
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"labels cannot be read from a {type(source).__name__}; give a path or a DataFrame")
    with _about("the table"):
        return table.of(source.reset_index(drop=True), context, place="row "), "the table"


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _parsed(written: pd.DataFrame, units: Mapping[str, str], context: Context) -> tuple[pd.DataFrame, list[Check]]:
    """With one spelling of each label, and times and scores as numbers."""
    rows = written.assign(label=one_spelling(as_text(written.label)))
    checks = [(rows.label == "", "the label is blank; name the action")]
    if "start" in rows:
        rows, time_checks = in_seconds(rows, units, context)
        checks += time_checks
    if "score" in rows:
        rows["score"] = numbers(written.score)
        is_filled = (as_text(written.score[rows.score.isna()]) != "").reindex(rows.index, fill_value=False)
        checks.append((is_filled, "the score {score!r} is not a number; correct it"))
    return rows, checks


def _messages(written: pd.DataFrame, message: str) -> pd.Series:
    """Past `MOST_FAULTS` they are not shown, and so left blank."""
    shown = written.head(MOST_FAULTS)
    messages = [message.format_map(row) for row in shown.to_dict("records")]
    return pd.Series(messages, shown.index, object).reindex(written.index)


def _without_times(rows: pd.DataFrame, failures: list[pd.Series]) -> pd.DataFrame:
    failed = rows.index.isin([index for part in failures for index in part.index])
    return rows.assign(start=rows.start.mask(failed), end=rows.end.mask(failed))


def _tidied(rows: pd.DataFrame) -> pd.DataFrame:
    unwanted = [FAULT, FILE, OFFSET]
    if "score" in rows and len(rows) and rows.score.isna().all():
        unwanted.append("score")
    first = [column for column in MAIN_COLUMNS if column in rows]
    return rows.loc[rows.video != "", [*first, *rows.columns.drop([*first, *unwanted], errors="ignore")]]


def _named(cells: Cells, source: str, context: Context) -> tuple[Labels, list[Check]]:
    rows = cells.table.reset_index(drop=True)
    left_out = cells.left_out.copy()
    written = as_text(rows.video)
    paths = {text: parts_of(text) for text in written.unique()}
    meanings = resolved(paths.values(), context.known)
    rows = rows.assign(video=written.map({text: meanings[path][0] for text, path in paths.items()}).astype(object))
    unused = written.isin(cells.optional) & ~rows.video.isin(list(context.known)) & bool(context.known)
    left_out["event(s) of observations without a video"] += (
        int((rows.label[unused] != BACKGROUND).sum()) if unused.any() else 0
    )
    rows = rows[~unused]
    written = written[~unused]
    several = written.isin([text for text, path in paths.items() if len(meanings[path]) > 1])
    checks = [
        (rows.video == "", "the video is blank; name the recording"),
        (several, "{video!r} could mean videos in more than one folder; write its folder too"),
    ]
    own_paths = {meanings[path][0]: path for path in sorted(paths.values(), key=len)}
    return Labels(rows, source, cells.table.index, cells.place, own_paths, +left_out, cells.whole), checks


def _say_what_was_done(labels: Labels) -> None:
    if labels.left_out:
        warn(f"{labels.source}: left out {', '.join(f'{count} {what}' for what, count in labels.left_out.items())}.")
    rows = labels.rows
    for column in rows.columns.intersection(["observation", "tier", "subject"]):
        if labels.unit != "row " and not labels.is_clips and rows.groupby("video")[column].nunique().max() > 1:
            say(f"{labels.source}: where one recording has more than one {column}, they are taken together.")


def check_one_label_each(labels: Labels, problems: Problems) -> None:
    rows = labels.rows.drop_duplicates(["video", "label"])
    for row in rows[rows.video.duplicated()].head(MOST_FAULTS).itertuples():
        problems.append(
            f"{labels.place(row.Index)} ({row.video}): a second label, {row.label!r}, for one clip; keep one, or for "
            "timed actions head two columns start and end"
        )
