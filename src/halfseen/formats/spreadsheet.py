"""CSV, TSV and xlsx as spreadsheets save them."""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from halfseen.core import limits
from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError
from halfseen.formats.reading import check_unpacked, read_text, reading

SEPARATORS = ",;\t|"
TITLE_LINES = 200  # how far down the header may be
FORMULA = r"(?='*[=+\-@\t\r])"  # a spreadsheet would run a cell that starts like this

IsHeader = Callable[[list[str]], bool]


class Sheet(NamedTuple):
    cells: pd.DataFrame  # as text, indexed by line as an editor counts
    above: list[list[str]]  # the rows over the header
    name: str = ""


def read(path: Path, is_header: IsHeader) -> list[Sheet]:
    """The sheets in which some row is a header."""
    if path.suffix.lower() == ".xlsx":
        return _read_workbook(path, is_header)
    text = read_text(path)
    limits.ROWS.check(max(text.count("\n"), text.count("\r")), path)
    file = io.StringIO(text, newline="")
    top = list(islice(file, TITLE_LINES))
    for skipped, line in enumerate(top):
        for separator in SEPARATORS:
            if is_header(_split(line, separator)):
                file.seek(sum(map(len, top[:skipped])))
                cells = _cells(path, _numbered_rows(path, file, skipped, separator), separator)
                unescaped = cells.replace(f"^'{FORMULA}", "", regex=True) if re.search(f"'{FORMULA}", text) else cells
                return [Sheet(unescaped.astype(object), [_split(line, separator) for line in top[:skipped]])]
    return []


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])


def _numbered_rows(path: Path, file: io.StringIO, skipped: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(file, delimiter=separator, skipinitialspace=separator != "\t", strict=True), skipped + 1
    try:
        for row in reader:
            yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: not a table row ({error}); check its quotation marks") from error


def _cells(path: Path, rows: Iterator[tuple[int, list[str]]], separator: str) -> pd.DataFrame:
    _, header = next(rows)
    limits.COLUMNS.check(width := len(header), path)
    lines, flat = [], []
    for line, row in rows:
        if len(row) != width:
            if separator and "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, line {line}: {len(row)} cells under {width} headings; "
                    f"put quotation marks around a value that holds {separator!r}"
                )
            row = (row + [""] * width)[:width]
        if "".join(row).strip() and row != header:
            lines.append(line)
            flat += row
    cells = pd.DataFrame({column: flat[column::width] for column in range(width)}, lines, dtype=object)
    return cells.set_axis(header, axis=1)


def _read_workbook(path: Path, is_header: IsHeader) -> list[Sheet]:
    import openpyxl

    sheets = []
    with reading(path, "an Excel workbook; save it again", Exception), warnings.catch_warnings(action="ignore"):
        check_unpacked(path, limits.LABEL_BYTES)
        for sheet in openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # writers often state them wrongly
            rows = [[_shown(cell) for cell in row] for row in islice(sheet.iter_rows(), limits.ROWS.most + 1)]
            limits.ROWS.check(len(rows))
            if (top := next((n for n, row in enumerate(rows[:TITLE_LINES]) if is_header(row)), None)) is not None:
                sheets.append(Sheet(_cells(path, enumerate(rows[top:], top + 1), ""), rows[:top], sheet.title))
    return sheets


def _shown(cell: Any) -> str:
    """Excel stores a typed 1:30 as an hour and a half, and shows it as typed. We read what is shown."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds()
        return str(round(seconds if "s" in cell.number_format.lower() else seconds / 60, 6))
    return "" if value is None else str(value)


def text(table: pd.DataFrame, separator: str = ",") -> str:
    def safe(cell: object) -> object:
        return re.sub(f"^{FORMULA}", "'", cell) if isinstance(cell, str) else cell

    texts = table.select_dtypes(exclude="number").columns
    table = table.assign(**{name: table[name].astype(object).map(safe) for name in texts}).rename(columns=safe)
    # Under a "\n" terminator, the csv module of Python 3.11 leaves a carriage return unquoted.
    quoting = csv.QUOTE_NONNUMERIC if any("\r" in "".join(map(str, table[name])) for name in texts) else None
    return str(table.to_csv(sep=separator, index=False, lineterminator="\n", quoting=quoting))


def write(table: pd.DataFrame, path: Path) -> None:
    with written_whole(path) as draft:
        if path.suffix.lower() == ".xlsx":
            _write_workbook([table.columns, *table.astype(object).where(table.notna(), None).to_numpy()], draft)
        else:
            draft.write_text(text(table, "\t" if path.suffix.lower() == ".tsv" else ","), "utf-8", newline="")


def _write_workbook(rows: list[Iterable[object]], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils.exceptions import IllegalCharacterError

    limits.Limit(2**20, "rows for a workbook").check(len(rows), path.name)
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("halfseen")

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        try:
            made = WriteOnlyCell(sheet, value)
        except IllegalCharacterError as error:
            raise InputError(f"{path.name}: a workbook cannot hold the text {value!r}; write a .csv") from error
        made.data_type, made.quotePrefix = "s", bool(re.match(FORMULA, value))
        return made

    for row in [[cell(value) for value in row] for row in rows]:
        sheet.append(row)
    workbook.save(path)
