"""The label file under review. Every edit reads it afresh, and is on disk before it is answered."""

import hashlib
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import pandas as pd
from filelock import FileLock
from pydantic import BaseModel, Field

from halfseen.core.errors import InputError
from halfseen.formats import spreadsheet
from halfseen.formats.annotations import Annotations, annotations_of, is_reviewed
from halfseen.formats.labels import BACKGROUND, Context, Labels, read_labels
from halfseen.formats.labels.cells import MAIN_COLUMNS
from halfseen.formats.labels.times import as_text
from halfseen.formats.labels.writing import TABLES
from halfseen.formats.outputs import is_read_only
from halfseen.progress import say


class Row(BaseModel, allow_inf_nan=False):
    video: str
    start: float | None = Field(ge=0)
    end: float | None
    label: str = Field(min_length=1)
    others: dict[str, str] = {}  # the cells that are not blank, of columns that we may know nothing of


class LabelFile:
    def __init__(self, path: Path, context: Context) -> None:
        if path.suffix.lower() not in TABLES:
            raise InputError(f"{path}: review edits a .csv, .tsv or .xlsx; make one with `halfseen convert`")
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._context = context
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))
        self._written = ""
        self.table()

    def version(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest() if self.path.exists() else ""

    def table(self) -> pd.DataFrame:
        if not self.path.exists() or not self.path.stat().st_size:
            return pd.DataFrame(columns=MAIN_COLUMNS)
        labels = read_labels(self.path, context=self._context)
        if labels.is_clips:
            raise InputError(f"{self.path}: it labels whole clips, and review marks times; name another file")
        return labels.rows

    def rows(self) -> list[Row]:
        return _rows(self.table())

    def annotations(self, durations_s: Mapping[str, float], labelled: str | None) -> Annotations:
        """The labels of the recordings in `durations_s`, and the time that was checked.

        `labelled` is about rows from elsewhere: accepting one suggestion does not check the rest of its video.
        """
        rows = self.table()
        rows = rows[rows.video.isin(list(durations_s))]
        if labelled == "all":
            watched = [{"video": name, "label": BACKGROUND} for name in rows.video[~is_reviewed(rows)].unique()]
            rows = pd.DataFrame([*rows.to_dict("records"), *watched], columns=rows.columns)
        labels = Labels(rows, str(self.path), rows.index)
        return annotations_of(labels, durations_s, None if labelled == "all" else labelled)

    def edit(self, remove: list[Row], add: list[Row]) -> None:
        """Rows are found by what they hold, so others' changes elsewhere in the file stay, and here stop the edit."""
        if self.path.exists() and is_read_only(self.path):
            raise InputError(f"{self.path} is read-only, so this edit was not made.")
        with self._lock:
            version = self.version()
            table = self.table()
            rows = _rows(table)
            additions = list(add)
            for row in remove:
                if row not in rows:
                    raise InputError("That action was changed in another tab or program, so this edit was not made.")
                place = rows.index(row)
                rows[place : place + 1] = [additions.pop(0)] if additions else []
            cells = [
                row.others | row.model_dump(exclude={"others"})
                for row in rows + [x for x in additions if x not in rows]
            ]
            edited = pd.DataFrame(cells)
            edited = edited.reindex(columns=[*dict.fromkeys([*table.columns, *edited.columns])])
            read_labels(edited)  # never write what would not be read
            if version != self._written:
                self._keep_original(table)
            if self.version() != version:
                raise InputError(f"{self.path} was saved by another program just now, so this edit was not made.")
            spreadsheet.write(edited, self.path)
            self._written = self.version()

    def _keep_original(self, table: pd.DataFrame) -> None:
        """Our plain form would drop title rows and formatting."""
        held = self.path.read_bytes().decode("utf-8-sig", "replace") if self.path.exists() else ""
        if held in ("", spreadsheet.text(table)):
            return
        names = (self.path.with_stem(f"{self.path.stem}-before-review-{number}") for number in count(1))
        say(f"The file as it was is kept as {shutil.copyfile(self.path, next(x for x in names if not x.exists()))}.")


def _rows(table: pd.DataFrame) -> list[Row]:
    main = table[MAIN_COLUMNS].astype(object).where(table[MAIN_COLUMNS].notna(), None).to_dict("records")
    others = {name: as_text(table[name]).tolist() for name in table.columns.drop(MAIN_COLUMNS)}
    return [
        Row(**row, others={name: cells[n] for name, cells in others.items() if cells[n]}) for n, row in enumerate(main)
    ]
