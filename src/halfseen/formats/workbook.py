"""The sheets of an Excel workbook."""

import datetime
import io
import re
import warnings
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import DamagedError, InputError, warn
from halfseen.core.names import parts_of
from halfseen.formats import headings
from halfseen.formats.reading import check_unpacked, reading

OUR_SHEET = "halfseen"
TITLE_LINES = 200  # how far down the header may be
FORMULA = r"(?='*[=+\-@\t\r])"  # a spreadsheet would run a cell that starts like this
MOST_ROWS = limits.Limit(2**20, "rows for a workbook")

Headed = tuple[int, list[list[str]]]  # how many rows are over the header, and all rows as they are shown


def read(path: Path, is_header: Callable[[list[str]], bool]) -> dict[str, Headed]:
    """The sheets of the workbook at `path` in which some row `is_header`, by name."""
    sheets = {}
    with reading(path, "an Excel workbook; save it again", Exception), warnings.catch_warnings(action="ignore"):
        for sheet in _opened(path, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # writers often state them wrongly
            rows = [[_shown(cell) for cell in row] for row in islice(sheet.iter_rows(), limits.ROWS.most + 1)]
            limits.ROWS.check(len(rows))
            if (top := next((n for n, row in enumerate(rows[:TITLE_LINES]) if is_header(row)), None)) is not None:
                sheets[sheet.title] = top, rows
    return sheets


def _opened(path: Path, **options: bool) -> Any:
    import openpyxl

    check_unpacked(path, limits.LABEL_BYTES)
    return openpyxl.load_workbook(io.BytesIO(path.read_bytes()), **options)


def _shown(cell: Any) -> str:
    """Excel stores a typed 1:30 as an hour and a half, and shows it as typed. We read what is shown."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds()
        return str(round(seconds if "s" in cell.number_format.lower() else seconds / 60, 6))
    return "" if value is None else str(value)


def write(table: pd.DataFrame, path: Path, existing: Path, is_edit: bool) -> None:
    """Save at `path` the workbook at `existing`, or a new one, with `table` in place of its labels.

    Where several sheets hold labels, a table that `is_edit` of them all goes back to those, and any other to our own.
    """
    import openpyxl

    MOST_ROWS.check(len(table) + 1, path.name)
    try:
        labelled = read(existing, headings.is_header)
        with reading(existing, "an Excel workbook; save it again", Exception), warnings.catch_warnings(action="ignore"):
            book = _opened(existing, rich_text=True)
    except DamagedError:  # there is none, or it has no sheets to keep
        labelled = {}
        book = openpyxl.Workbook()
        book.remove(book.active)
    if len(labelled) == 1 or (labelled and is_edit):
        homes = _homes(table, labelled)
        for name, (top, _) in labelled.items():
            _fill(book[name], table[homes == name], top, path)
    else:
        sheet = book[OUR_SHEET] if OUR_SHEET in book.sheetnames else book.create_sheet(OUR_SHEET)
        _fill(sheet, table, 0, path)
        if others := [name for name in labelled if name != OUR_SHEET]:
            warn(f"{existing}: the sheets {others} were kept. They hold labels too, and are read with {OUR_SHEET!r}.")
    book.save(path)


def _homes(table: pd.DataFrame, labelled: dict[str, Headed]) -> pd.Series:
    """For each row, the first sheet that had its recording, or else the first of all."""
    sheet_of: dict[str, str] = {}
    for name, (top, rows) in labelled.items():
        columns = [n for n, heading in enumerate(rows[top]) if headings.names_videos([heading])]
        videos = {cell for row in rows[top + 1 :] for n in columns for cell in row[n : n + 1]} if columns else {name}
        sheet_of = {parts_of(video)[-1]: name for video in videos} | sheet_of
    videos = table.get("video", pd.Series("", table.index))
    return videos.map(lambda video: sheet_of.get(str(video).split("/")[-1], next(iter(labelled))))


def _fill(sheet: Any, table: pd.DataFrame, top: int, path: Path) -> None:
    """Replaces all but the `top` rows."""
    from openpyxl.utils.exceptions import IllegalCharacterError

    for merged in [cells for cells in sheet.merged_cells.ranges if cells.max_row > top]:
        sheet.unmerge_cells(merged.coord)
    sheet.tables.clear()  # Excel would find their headings gone, and offer to repair the file
    sheet.delete_rows(top + 1, sheet.max_row)
    rows = [table.columns, *table.astype(object).where(table.notna(), None).to_numpy()]
    for row_number, row in enumerate(rows, top + 1):
        for column_number, value in enumerate(row, 1):
            try:
                cell = sheet.cell(row_number, column_number, value)
            except IllegalCharacterError as error:
                raise InputError(f"{path.name}: a workbook cannot hold the text {value!r}; write a .csv") from error
            if isinstance(value, str):
                cell.data_type = "s"
                cell.quotePrefix = bool(re.match(FORMULA, value))
