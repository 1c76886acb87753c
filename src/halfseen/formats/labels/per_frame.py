"""One label for each frame, as IKEA ASM and Breakfast have: a line, a table row or an array entry each."""

from pathlib import Path

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import BACKGROUND, Cells, Context
from halfseen.formats.labels.times import as_text, numbers
from halfseen.formats.reading import reading

NOTHING = {"", "0", "na", "none", "sil", BACKGROUND}
IN_FRAMES = {"start": "frames", "end": "frames"}


def read_lines(path: Path, lines: list[str]) -> Cells | None:
    """None unless the lines come in runs, as labels of frames do and other text does not."""
    table = pd.DataFrame({"video": path.stem, "moment": range(len(lines)), "label": lines}, range(1, len(lines) + 1))
    cells = read_table(table, "line ") if lines else None
    return cells if cells and len(cells.table) <= len(lines) / 2 and "".join(lines).strip() else None


def read_array(path: Path, context: Context) -> Cells:
    """Class numbers, or frames x classes of zeros and ones."""
    with reading(path, "labels; save one class number for each frame", Exception):  # NumPy parses the header as Python
        values = np.load(path, mmap_mode="r")
    limits.ROWS.check(len(values))
    if values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(1) == 1).all():
        values = values.argmax(1)
    if values.ndim != 1 or values.dtype.kind not in "iu" or not len(values):
        raise InputError(f"it holds {values.dtype} in the shape {values.shape}; save one class number for each frame")
    return read_table(pd.DataFrame({"video": path.stem, "moment": range(len(values)), "label": values}), "frame ")


def read_table(table: pd.DataFrame, place: str) -> Cells:
    rows = pd.DataFrame({"video": as_text(table.video), "start": numbers(table.moment), "label": as_text(table.label)})
    if (odd := (rows.start % 1 != 0).to_numpy()).any():
        raise InputError(f"{place}{rows.index[odd][0]}: {table.moment[odd].iloc[0]!r} is no frame number; correct it")
    rows["label"] = rows.label.mask(rows.label.str.lower().isin(NOTHING), BACKGROUND)
    rows = rows.drop_duplicates().sort_values(["video", "label", "start"])
    opens = ((rows.video != rows.video.shift()) | (rows.label != rows.label.shift()) | (rows.start.diff() != 1)).values
    runs = rows[opens].assign(end=rows.start.to_numpy()[np.roll(opens, -1)] + 1)
    return Cells(runs.sort_values(["video", "start"]), place, IN_FRAMES)
