"""CSV and TSV as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

import charset_normalizer
import pandas as pd

from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError

SEPARATORS = ",;\t|"
TITLE_LINES = 50  # how far down the header may be
FORMULA = r"(?='*[=+\-@\t\r])"  # a spreadsheet would run a cell that starts like this


def read(path: Path, is_header: Callable[[list[str]], bool]) -> pd.DataFrame | None:
    """The cells under the header as text, indexed by line as an editor counts. None if no row is a header."""
    decoded = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    lines = io.StringIO(str(decoded or ""), newline="").readlines()
    try:
        for skipped, line in enumerate(lines[:TITLE_LINES]):
            for separator in SEPARATORS:
                if is_header(next(csv.reader([line], delimiter=separator), [])):
                    return _cells(path, lines, skipped, separator)
    except csv.Error as error:
        raise InputError(f"{path}: cannot be read as a table ({error}); check its quotation marks") from error
    return None


def _cells(path: Path, lines: list[str], skipped: int, separator: str) -> pd.DataFrame:
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    header = next(reader)
    rows, line = {}, skipped + 2
    for row in reader:
        if "".join(row[len(header) :]).strip():
            raise InputError(
                f"{path}, line {line}: {len(row)} cells under {len(header)} headings; "
                f"put quotation marks around a value that holds {separator!r}"
            )
        if "".join(row).strip() and row != header:
            rows[line] = row[: len(header)] + [""] * (len(header) - len(row))
        line = skipped + reader.line_num + 1
    cells = pd.DataFrame(list(rows.values()), list(rows), header, dtype=object)
    return cells.map(lambda text: re.sub(f"^'{FORMULA}", "", text) if text.startswith("'") else text)


def text(table: pd.DataFrame) -> str:
    safe = table.replace(f"^{FORMULA}", "'", regex=True)
    return str(safe.to_csv(index=False, lineterminator="\n"))


def write(table: pd.DataFrame, path: Path) -> None:
    with written_whole(path) as draft:
        draft.write_text(text(table), encoding="utf-8", newline="")
