"""CSV, TSV and xlsx as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from halfseen.core import limits
from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError
from halfseen.formats import headings, workbook
from halfseen.formats.reading import read_text
from halfseen.formats.workbook import FORMULA, TITLE_LINES

SEPARATORS = ",;\t|"

IsHeader = Callable[[list[str]], bool]


class Sheet(NamedTuple):
    cells: pd.DataFrame  # as text, indexed by line as an editor counts
    above: list[list[str]]  # the rows over the header
    name: str = ""


def read(path: Path, is_header: IsHeader, text: str | None = None, strict: bool = True) -> list[Sheet]:
    """The sheets of the file at `path` in which some row `is_header`. `text` is the file's, if that was read already.

    Text that goes on to be no table is an error if `strict`, and otherwise has no sheets.
    """
    if path.suffix.lower() == ".xlsx":
        return _read_workbook(path, is_header)
    text = read_text(path) if text is None else text
    limits.ROWS.check(max(text.count("\n"), text.count("\r")), path)
    file = io.StringIO(text, newline="")
    top = list(islice(file, TITLE_LINES))
    if not (header := _header(top, is_header)):
        return []
    skipped, separator = header
    file.seek(sum(map(len, top[:skipped])))
    try:
        cells = _cells(path, _numbered_rows(path, file, skipped, separator), separator)
    except InputError:
        if strict:
            raise
        return []
    unescaped = cells.replace(f"^'{FORMULA}", "", regex=True) if re.search(f"'{FORMULA}", text) else cells
    return [Sheet(unescaped.astype(object), [_split(line, separator) for line in top[:skipped]])]


def _header(lines: list[str], is_header: IsHeader) -> tuple[int, str] | None:
    """How many lines are over the header, and its separator."""
    for skipped, line in enumerate(lines):
        for separator in SEPARATORS:
            if is_header(_split(line, separator)):
                return skipped, separator
    for skipped, line in enumerate(lines):
        if is_header(words := line.split()) and all(map(headings.meaning, words)):  # and not a title
            return skipped, " "
    return None


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])


def _numbered_rows(path: Path, file: io.StringIO, skipped: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(file, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    line = skipped + 1
    try:
        for row in reader:
            yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: not a table row ({error}); check its quotation marks") from error


def _cells(path: Path, rows: Iterator[tuple[int, list[str]]], separator: str) -> pd.DataFrame:
    _, header = next(rows)
    limits.COLUMNS.check(width := len(header), path)
    lines = []
    flat = []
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
    return [
        Sheet(_cells(path, enumerate(rows[top:], top + 1), ""), rows[:top], name)
        for name, (top, rows) in workbook.read(path, is_header).items()
    ]


def text(table: pd.DataFrame, separator: str = ",") -> str:
    """`table` as text with `separator` between cells. It has no byte-order mark, which programs in a pipe trip on."""

    def safe(cell: object) -> object:
        return re.sub(f"^{FORMULA}", "'", cell) if isinstance(cell, str) else cell

    texts = table.select_dtypes(exclude="number").columns
    table = table.assign(**{name: table[name].astype(object).map(safe) for name in texts}).rename(columns=safe)
    # Under a "\n" terminator, the csv module of Python 3.11 leaves a carriage return unquoted.
    quoting = csv.QUOTE_NONNUMERIC if any("\r" in "".join(map(str, table[name])) for name in texts) else None
    return str(table.to_csv(sep=separator, index=False, lineterminator="\n", quoting=quoting))


def write(table: pd.DataFrame, path: Path, existing: Path | None = None) -> None:
    """Write `table` in the format of `path`'s extension.

    A workbook that is there keeps its other sheets. If it is at `path`, `table` is an edit of all of its labels. If it
    is `existing`, and `path` a draft to take its place, `table` is new, and replaces only one sheet.
    """
    with written_whole(path) as draft:
        if path.suffix.lower() == ".xlsx":
            workbook.write(table, draft, existing or path, is_edit=existing is None)
        else:  # without the byte-order mark, Excel takes UTF-8 for the computer's own code page
            draft.write_text(text(table, "\t" if path.suffix.lower() == ".tsv" else ","), "utf-8-sig", newline="")
