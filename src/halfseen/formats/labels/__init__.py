"""Labels or results, from any file we read or a DataFrame, checked and put in one form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError, Problems, warn
from halfseen.core.names import Parts, parts_of, resolved
from halfseen.formats import spreadsheet
from halfseen.formats.labels import files, headings, table
from halfseen.formats.labels.cells import BACKGROUND, MAIN_COLUMNS, Cells, Check, ClassNames, Context
from halfseen.formats.labels.spelling import label_key, one_spelling, spelled_as
from halfseen.formats.labels.times import as_text, in_seconds, numbers
from halfseen.progress import say

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame


__all__ = [
    "BACKGROUND",
    "ClassNames",
    "Context",
    "Labels",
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
    source: TableSource, subset: str | None = None, problems: Problems | None = None, context: Context | None = None
) -> Labels:
    """Faulty rows are an error or, given `problems`, are added to those and have their times blanked."""
    context = context or Context()
    cells, name = _cells(source, context)
    cells = _in_subset(cells, subset, name)
    labels, checks = _named(cells, name, context)
    written = cells.table.reset_index(drop=True).loc[labels.rows.index]
    rows = labels.rows.assign(label=one_spelling(as_text(written.label)))
    checks.append((rows.label == "", "the label is blank; name the action"))
    if "start" in rows:
        try:
            rows, time_checks = in_seconds(rows, cells.units, context)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        checks += time_checks
    if "score" in rows:
        rows["score"] = numbers(rows.score)
        failed = rows.score.isna() & (as_text(written.score[rows.score.isna()]) != "").reindex(
            rows.index, fill_value=False
        )
        checks.append((failed, "the score {score!r} is not a number; correct it"))
    faults = Problems()
    for failed, message in checks:
        for index, row in written[failed].head(MOST_FAULTS).to_dict("index").items():
            faults.append(f"{labels.place(index)} ({rows.video[index]}): {message.format_map(row)}")
        rows.loc[failed, rows.columns.intersection(["start", "end"])] = np.nan
    if problems is None:
        faults.raise_any()
    else:
        problems.extend(faults)
    if "score" in rows and len(rows) and rows.score.isna().all():
        rows = rows.drop(columns="score")
    _say_what_was_done(labels)
    first = [column for column in MAIN_COLUMNS if column in rows]
    return replace(labels, rows=rows.loc[rows.video != "", [*first, *rows.columns.drop(first)]])


def read_names(source: TableSource, context: Context | None = None) -> Labels:
    """The recordings in any label file, or in any table with a video column."""
    context = context or Context()
    if isinstance(source, pd.DataFrame):
        cells, name = Cells(headings.renamed(source.reset_index(drop=True))[0], "row "), "the table"
    else:
        try:
            cells, name = _cells(source, replace(context, fps=context.fps or 1))
        except InputError:
            if not (Path(source).is_file() and (sheets := spreadsheet.read(Path(source), headings.names_videos))):
                raise
            cells, name = Cells(headings.renamed(sheets[0].cells)[0]), str(source)
    if "video" not in cells.table:
        raise InputError(f"{name}: no heading names the video column; add or correct it")
    labels, checks = _named(cells, name, context)
    Problems(
        f"{labels.place(index)}: {message.format(video=cells.table.video.iloc[index])}"
        for failed, message in checks
        for index in labels.rows.index[failed][:MOST_FAULTS]
    ).raise_any()
    return labels


def _cells(source: TableSource, context: Context) -> tuple[Cells, str]:
    if not isinstance(source, pd.DataFrame):
        return files.read(Path(source), context), str(source)
    try:
        return table.of(source.reset_index(drop=True), place="row "), "the table"
    except InputError as error:
        raise InputError(f"the table: {error}") from error


def _in_subset(cells: Cells, subset: str | None, name: str) -> Cells:
    """A split, or else a BORIS observation or an ELAN tier."""
    if subset is None:
        return cells
    subsets = next(
        (as_text(cells.table[c]) for c in ("subset", "observation", "tier") if c in cells.table), pd.Series()
    )
    chosen = np.array([one.lower() == subset.lower() for one in subsets], bool)
    if not chosen.any():
        raise InputError(f"{name}: there is no subset {subset!r}; it has {sorted(set(subsets)) or 'none'}")
    return replace(cells, table=cells.table[chosen])


def _named(cells: Cells, source: str, context: Context) -> tuple[Labels, list[Check]]:
    rows, left_out = cells.table.reset_index(drop=True), cells.left_out.copy()
    written = as_text(rows.video)
    paths = {text: parts_of(text) for text in written.unique()}
    meanings = resolved(paths.values(), context.known)
    rows = rows.assign(video=written.map({text: meanings[path][0] for text, path in paths.items()}).astype(object))
    unused = written.isin(cells.unfilmed) & ~rows.video.isin(list(context.known)) & bool(context.known)
    left_out["event(s) of observations without a video"] += int(unused.sum())
    rows, written = rows[~unused], written[~unused]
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
