"""Labels for each frame, or for each tick of a clock: a line, a table row or an array entry each."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.formats import headings
from halfseen.formats.labels.cells import BACKGROUND, Cells, Context
from halfseen.formats.labels.classes import class_names
from halfseen.formats.labels.times import as_seconds, as_text, numbers
from halfseen.formats.reading import reading
from halfseen.progress import say

NOTHING = {"", "0", "na", "none", "sil", BACKGROUND}
IN_FRAMES = {"start": "frames", "end": "frames"}
FLAGS = {"0": False, "0.0": False, "false": False, "": False, "1": True, "1.0": True, "true": True}
SEVERAL_CELLS = re.compile(r"[,;\t|]|^[\d.]+ +[\d. ]+$")
FEWEST_SAMPLES = 8
FASTEST_POINTS_S = 0.5  # nobody marks events faster than this at a steady beat
STEADY_SHARE = 0.8  # of the steps between samples; the others are gaps


def read_lines(path: Path, lines: list[str], context: Context) -> Cells | None:
    """The `lines` of the file at `path`. None unless they come in runs, as labels of frames do."""
    has_heading = bool(lines) and lines.count(lines[0]) == 1 and headings.is_label(lines[0])
    labels = lines[has_heading:]
    if all(SEVERAL_CELLS.search(line) for line in set(labels) if line.strip()):
        return None
    line_numbers = np.arange(len(labels)) + 1 + has_heading
    table = pd.DataFrame({"video": path.stem, "moment": range(len(labels)), "label": labels}, line_numbers)
    cells = read_table(table, "line ", context)
    return cells if len(cells.table) <= len(labels) / 2 else None


def read_array(path: Path, context: Context) -> Cells:
    """Class numbers, or frames x classes of zeros and ones."""
    with reading(path, "labels; save one class number for each frame", Exception):  # NumPy parses the header as Python
        values = np.load(path, mmap_mode="r")
    limits.ROWS.check(len(values))
    if values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(1) == 1).all():
        values = values.argmax(1)
    if values.ndim != 1 or values.dtype.kind not in "iu" or not len(values):
        raise InputError(f"it holds {values.dtype} in the shape {values.shape}; save one class number for each frame")
    table = pd.DataFrame({"video": path.stem, "moment": range(len(values)), "label": values})
    return read_table(table, "frame ", context)


def read_table(table: pd.DataFrame, place: str, context: Context) -> Cells:
    """Actions from a `table` whose `moment` is a frame number. `place` is as for `Cells`."""
    frames = numbers(table.moment)
    if (odd := (frames % 1 != 0).to_numpy()).any():
        raise InputError(f"{place}{table.index[odd][0]}: {table.moment[odd].iloc[0]!r} is no frame number; correct it")
    labels, left_out = _named(table.label, context)
    runs = _runs(table.assign(label=labels, start=frames, end=frames + 1))
    by_video = frames.groupby(as_text(table.video).to_numpy())
    whole = ((by_video.min() <= 1) & (by_video.nunique() > by_video.max() - by_video.min())).all()
    return Cells(runs, place, IN_FRAMES, left_out, whole=bool(whole), is_sampled=True)


def read_samples(table: pd.DataFrame, unit: str, place: str, context: Context, is_sure: bool = False) -> Cells | None:
    """Actions from a `table` whose `moment`, in `unit`, ticks steadily. Each row lasts until the next tick.

    None if the rows look like point events, unless the table's form `is_sure`.
    """
    videos = as_text(table.video)
    starts_s = as_seconds(table.moment, unit, videos, context).round(6)
    ticks = pd.DataFrame({"video": videos.to_numpy(), "start": starts_s.to_numpy()})
    ticks = ticks.drop_duplicates().sort_values(["video", "start"])
    following_s = ticks.groupby("video").start.shift(-1)
    steps_s = following_s - ticks.start
    if is_sure and (odd := starts_s.isna().to_numpy()).any():
        raise InputError(f"{place}{table.index[odd][0]}: {table.moment[odd].iloc[0]!r} is not a time; correct it")
    if starts_s.isna().any() or steps_s.isna().all():
        return None
    usual_s = steps_s.groupby(ticks.video).transform("median").fillna(steps_s.median())
    is_steady = (steps_s - usual_s).abs() <= np.maximum(0.02, 0.01 * usual_s)  # times are rounded
    has_no_gap = steps_s <= 1.5 * usual_s + 0.01
    ticks["end"] = following_s.where(has_no_gap | (is_sure & steps_s.notna()), ticks.start + usual_s)
    ends_s = ticks.set_index(["video", "start"]).end.reindex(pd.MultiIndex.from_arrays([videos, starts_s]))
    if not is_sure and (len(ticks) < FEWEST_SAMPLES or is_steady.sum() < STEADY_SHARE * steps_s.count()):
        return None
    labels, left_out = _named(table.label, context)
    runs = _runs(table.assign(label=labels, start=starts_s.to_numpy(), end=ends_s.to_numpy()))
    if not is_sure:
        comes_in_runs = runs.label.nunique() > 1 and len(runs) <= len(table) / 2
        if usual_s.median() >= FASTEST_POINTS_S and not comes_in_runs:
            return None
        say(f"Rows {usual_s.median():.3g} s apart are read as samples. For points, give equal starts and ends.")
    starts_at_once = (ticks.groupby("video").start.transform("min") <= 1.5 * usual_s).all()
    whole = starts_at_once and has_no_gap.sum() == steps_s.count()
    return Cells(runs, place, left_out=left_out, whole=bool(whole), is_sampled=True)


def read_flags(table: pd.DataFrame, own_name: str | None, place: str, context: Context) -> Cells | None:
    """Actions from a `table` with a column of zeros and ones for each class. None for any other table.

    Without a column of times or frames, the rows are the frames. Without one of videos, they are of `own_name`.
    """
    meanings = [headings.meaning(str(name)) for name in table.columns]
    if any(found and not found.loose and found.name in ("label", "start", "end") for found in meanings):
        return None
    is_key = [bool(found and found.name in ("video", "moment")) for found in meanings]
    keys, units = headings.renamed(table.loc[:, is_key])
    others = table.loc[:, [not key for key in is_key]]
    whom = headings.of_whom(others.columns)
    classes = [
        name for name in others if name not in whom and not re.fullmatch(r"|Unnamed: 0|index", str(name).strip())
    ]
    if not classes or not others.columns.is_unique or not len(table) or ("video" not in keys and not own_name):
        return None
    flags = pd.DataFrame({str(name): as_text(others[name]).str.lower().map(FLAGS) for name in classes})
    has_loose_label = len(classes) == 1 and headings.meaning(str(classes[0]))
    if flags.isna().any(axis=None) or has_loose_label or any(name.strip().lower() in FLAGS for name in flags):
        return None
    keys = pd.concat([keys, others[whom]], axis=1).assign(video=keys.get("video", own_name))
    if "moment" not in keys:
        if len(keys) < 2 * keys.video.nunique():
            return None
        if (others[classes] == "").any(axis=None):
            raise InputError(
                "its empty rows may or may not be frames; write 0 in the blank cells, or add a column `frame`"
            )
        keys["moment"] = keys.groupby(["video", *whom], dropna=False).cumcount()
    rows = _one_row_for_each_flag(keys, flags.to_numpy(bool), list(flags))
    unit = units.get("moment", "frames")
    return read_table(rows, place, context) if unit == "frames" else read_samples(rows, unit, place, context, True)


def _one_row_for_each_flag(keys: pd.DataFrame, flags: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    rows, columns = np.nonzero(np.c_[flags, ~flags.any(1)])
    return keys.iloc[rows].assign(label=np.array([*classes, BACKGROUND], object)[columns])


def _named(labels: pd.Series, context: Context) -> tuple[pd.Series, Counter[str]]:
    """With names in place of class numbers, and `background` for the ways of writing that nothing happens."""
    labels = as_text(labels)
    left_out = Counter[str]()
    if context.classes is None:
        left_out["frame(s) of class 0, taken as background (if it is a class, give --classes)"] = int(
            (labels == "0").sum()
        )
    else:
        names = {"0": BACKGROUND} | class_names(context.classes, context.encoding)
        if unnamed := [label for label in labels.unique() if label.isdecimal() and label not in names]:
            raise InputError(f"--classes has no name for class {unnamed[0]}; list a name for each number, from 0")
        labels = labels.map(lambda label: names.get(label, label))
    nothing = NOTHING if context.classes is None else NOTHING - {"0"}
    return labels.mask(labels.str.lower().isin(nothing), BACKGROUND), left_out


def _runs(samples: pd.DataFrame) -> pd.DataFrame:
    """Joins the rows of one class and subject that follow on from each other."""
    whom = headings.of_whom(samples.columns)
    keys = ["video", *whom, "label"]
    rows = samples[[*keys, "start", "end"]].assign(**{name: as_text(samples[name]) for name in keys})
    rows = rows.drop_duplicates().sort_values([*keys, "start"])
    opens = ((rows[keys] != rows[keys].shift()).any(axis=1) | (rows.start != rows.end.shift())).to_numpy()
    runs = rows[opens].assign(end=rows.end.to_numpy()[np.roll(opens, -1)])
    return runs.sort_values(["video", "start"])
