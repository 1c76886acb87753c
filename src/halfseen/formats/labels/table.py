"""Labels in a spreadsheet or a DataFrame: a row for each action, point event, key press, frame or clip."""

import re
from pathlib import Path

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats import headings, spreadsheet
from halfseen.formats.labels import boris, caltech, events, per_frame, thumos, via
from halfseen.formats.labels.cells import Cells, Context, action
from halfseen.formats.labels.times import as_text, numbers
from halfseen.formats.reading import read_text
from halfseen.formats.spreadsheet import Sheet

NO_HEADER = "no header row names the columns video,start,end,label (or video,label for clips); add or correct it"
BARE_ACTION = re.compile(r"\s*(\d[\d.:]*)([ ,;\t])\s*(\d[\d.:]*)\2\s*([^\d\s,;].*)")  # start, end and label


def read(path: Path, context: Context) -> Cells:
    """The labels in the table or text file at `path`."""
    text = None if path.suffix.lower() == ".xlsx" else read_text(path, encoding=context.encoding)
    if text and caltech.is_annotation(text):
        return caltech.read(path.stem, text)
    sheets = spreadsheet.read(path, lambda row: headings.is_header(row) or via.is_header(row), text)
    if not sheets:
        return _without_a_label_column(path, text, context)
    if via.is_header(list(sheets[0].cells)):
        return via.read_export(sheets[0], text or "")
    if boris.is_export(sheets[0]):
        return boris.read_export(sheets, path.stem, context)
    if len(sheets) == 1:
        return of(sheets[0].cells, context, path.stem)
    return _joined(sheets, [of(sheet.cells, context, sheet.name) for sheet in sheets])


def of(table: pd.DataFrame, context: Context, own_name: str | None = None, place: str = "line ") -> Cells:
    """A `table` with times but no video column is about the recording that has the table's `own_name`."""
    if cells := per_frame.read_flags(table, own_name, place, context):
        return cells
    own_score = _own_score(table)
    table, units = headings.renamed(table, keeping=own_score)
    table = table.rename(columns={"score": "Score"}) if "score" in own_score else table
    status = None if "start" in table or "end" in table else events.status_column(table)
    clock = headings.clock(table.columns)
    if clock and not {"start", "moment"} & set(table) and (status or "video" not in table):
        table = table.rename(columns={clock: "moment"})
        units["moment"] = "s"
    if "video" not in table and own_name:
        table = table.assign(video=own_name)
    if "video" not in table or "label" not in table:
        raise InputError(NO_HEADER)
    if "moment" in table:
        unit = units["moment"]
        if status:
            return events.read(table, status, unit, place)
        if lasting := _durations(table, unit):
            table = table.rename(columns={lasting[0]: "duration"})
            units["duration"] = lasting[1]
        elif "end" not in table:
            if unit == "frames":
                return per_frame.read_table(table, place, context)
            if cells := per_frame.read_samples(table, unit, place, context):
                return cells
            table = table.assign(end=table.moment)
            units["end"] = unit
        table = table.rename(columns={"moment": "start"})
        units["start"] = unit
    if ("start" in table) != ("end" in units or "duration" in units):
        raise InputError(
            f"no heading among {list(table)} is the {'end or duration' if 'start' in table else 'start'}; "
            "rename it. For point events, call the only column of times `time`"
        )
    return Cells(table, place, units)


def _durations(table: pd.DataFrame, unit: str) -> tuple[str, str] | None:
    """The heading and unit of a column that says how long each of the rows with a `moment` in `unit` lasts."""
    for heading in table.columns if "end" not in table and unit != "frames" else []:
        found = headings.meaning(heading)
        is_duration = found and found.name == "duration" and "dur" in heading.lower()  # a length may be an animal's
        if found and is_duration and numbers(table[heading], found.unit).notna().all():
            return heading, found.unit
    return None


def _own_score(table: pd.DataFrame) -> list[str]:
    """The headings of `score` columns that hold the user's grades, and not how sure a model is."""
    own = []
    for heading, cells in table.items():
        if str(heading).strip().lower() == "score":
            values = numbers(cells)
            words = (as_text(cells[values.isna()]) != "").sum()
            if heading == "score":  # as we write it: a few words among numbers are slips
                is_own = words > values.count()
            else:
                is_own = words > 0 or ((values.dropna() % 1 == 0).all() and values.max() > 1)
            own += [str(heading).strip()] if is_own else []
    return own


def _without_a_label_column(path: Path, text: str | None, context: Context) -> Cells:
    lines = (text or "").splitlines()
    if cells := _bare_actions(path.stem, lines, context) or thumos.read(path, lines):
        return cells
    for is_header in (headings.names_moments, _is_words):
        sheets = spreadsheet.read(path, is_header, text, strict=False)
        names = [sheet.name if len(sheets) > 1 else path.stem for sheet in sheets]
        parts = [
            per_frame.read_flags(sheet.cells, name, "line ", context) for sheet, name in zip(sheets, names, strict=True)
        ]
        if found := [part for part in parts if part]:
            kept = [sheet for sheet, part in zip(sheets, parts, strict=True) if part]
            return found[0] if len(found) == 1 else _joined(kept, found)
    if cells := per_frame.read_lines(path, lines, context):
        return cells
    raise InputError(NO_HEADER)


def _is_words(row: list[str]) -> bool:
    return sum(any(map(str.isalpha, cell)) for cell in row) > 1


def _bare_actions(name: str, lines: list[str], context: Context) -> Cells | None:
    """Lines such as `80 219 reach`, which do not say whether they count seconds or frames."""
    matches = {number: BARE_ACTION.fullmatch(line) for number, line in enumerate(lines, 1) if line.strip()}
    found = {number: match for number, match in matches.items() if match}
    if not found or len(found) < len(matches):
        return None
    if not context.labels_fps:
        separator = next(iter(found.values()))[2]
        in_seconds, in_frames = (separator.join([f"start{unit}", f"end{unit}", "label"]) for unit in ("", "_frame"))
        raise InputError(
            f"no header row says whether its numbers are seconds or frames. For seconds, add the first line "
            f"`{in_seconds}`. For frames, add `{in_frames}`, or give their rate as --labels-fps"
        )
    rows = [(number, action(name, match[1], match[3], match[4])) for number, match in found.items()]
    return Cells.of(rows, "line ", units=per_frame.IN_FRAMES)


def _joined(sheets: list[Sheet], parts: list[Cells]) -> Cells:
    if any(part.units != parts[0].units for part in parts):
        raise InputError(f"its sheets {[sheet.name for sheet in sheets]} have unlike columns; keep one, or match them")
    return Cells.joined({f"sheet {sheet.name}, row ": part for sheet, part in zip(sheets, parts, strict=True)})
