"""Labels in a spreadsheet or a DataFrame: a row for each action, point event, frame or clip."""

from pathlib import Path

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats import spreadsheet
from halfseen.formats.labels import boris, per_frame, thumos, via
from halfseen.formats.labels.cells import Cells, Context
from halfseen.formats.labels.headings import is_header, renamed
from halfseen.formats.reading import read_text

NO_HEADER = "no header row names the columns video,start,end,label (or video,label for clips); add or correct it"


def read(path: Path, context: Context) -> Cells:
    sheets = spreadsheet.read(path, lambda row: is_header(row) or via.is_header(row))
    if not sheets:
        lines = [] if path.suffix.lower() == ".xlsx" else read_text(path).splitlines()
        if not (cells := thumos.read(path, lines) or per_frame.read_lines(path, lines)):
            raise InputError(NO_HEADER)
        return cells
    if via.is_header(list(sheets[0].cells)):
        return via.read_export(sheets[0], read_text(path))
    if boris.is_export(sheets[0]):
        return boris.read_export(sheets, path.stem, context)
    if len(sheets) == 1:
        return of(sheets[0].cells, path.stem)
    parts = [of(sheet.cells.rename(index=lambda row, s=sheet: f"{s.name}, row {row}"), sheet.name) for sheet in sheets]
    if any(part.units != parts[0].units for part in parts):
        raise InputError(f"its sheets {[sheet.name for sheet in sheets]} have unlike columns; keep one, or match them")
    return Cells(pd.concat([part.table for part in parts]), "sheet ", parts[0].units)


def of(table: pd.DataFrame, own_name: str | None = None, place: str = "line ") -> Cells:
    """A table with times but no video column is about the recording that has the table's `own_name`."""
    table, units = renamed(table)
    if "video" not in table and own_name:
        table = table.assign(video=own_name)
    if "video" not in table or "label" not in table:
        raise InputError(NO_HEADER)
    if "moment" in table:
        if "end" in table:
            table, units = table.rename(columns={"moment": "start"}), units | {"start": units["moment"]}
        elif units["moment"] == "frames":
            return per_frame.read_table(table, place)
        else:
            table = table.rename(columns={"moment": "start"}).assign(end=table["moment"])
            units |= dict.fromkeys(("start", "end"), units["moment"])
    if ("start" in table) != ("end" in units or "duration" in units):
        raise InputError(
            f"no heading among {list(table)} is the {'end or duration' if 'start' in table else 'start'}; "
            "rename it. For point events, call the only column of times `time`"
        )
    return Cells(table, place, units)
