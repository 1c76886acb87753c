"""Tables with a row for each key press: one that starts an action, and a later one that stops it."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

import numpy as np
import pandas as pd

from halfseen.formats import headings
from halfseen.formats.labels.cells import FAULT, Cells
from halfseen.formats.labels.spelling import label_key
from halfseen.formats.labels.times import as_text, for_sorting

START = "START"
STOP = "STOP"
POINT = "POINT"
STATUSES = {
    START: re.compile("(state )?(start(s|ed)?|begin(s|ning)?|on(set)?)( event)?"),
    STOP: re.compile("(state )?(stop(s|ped)?|end(s|ed)?|finish(ed)?|off(set)?)( event)?"),
    POINT: re.compile("(state )?point( event)?"),
}
UNPAIRED = "state(s) that never start or never stop"


def paired(presses: Iterable[tuple[Hashable, str]], left_out: Counter[str]) -> Iterator[tuple[int, int]]:
    """The positions of each action's first and last press. `presses` are in order of time: what of, and the status.

    Those without a partner are counted in `left_out`.
    """
    opened: dict[Hashable, int] = {}
    for position, (key, status) in enumerate(presses):
        if status == POINT:
            yield position, position
        elif status == START:
            left_out[UNPAIRED] += key in opened
            opened[key] = position
        elif key in opened:
            yield opened.pop(key), position
        else:
            left_out[UNPAIRED] += 1
    left_out[UNPAIRED] += len(opened)


def status_column(table: pd.DataFrame) -> str | None:
    """The column of `table` that says of each row whether it is a start or a stop, if there is one."""
    for name in table.columns.difference(["video", "label", "moment"], sort=False):
        counts = as_text(table[name]).value_counts().drop("", errors="ignore")
        statuses = counts.index.map(_status)
        # A column of only "on", or of remarks with an "end" among them, says something else of point events.
        if {START, STOP} <= set(statuses) and counts[statuses.notna()].sum() > counts.sum() / 2:
            return str(name)
    return None


def read(table: pd.DataFrame, column: str, unit: str, place: str) -> Cells:
    """Actions from a `table` with a `moment` in `unit`, and a status in `column`. `place` is as for `Cells`."""
    table = table[(as_text(table[column]) != "") | (as_text(table.label) != "")]
    written = as_text(table[column])
    statuses = written.map(_status).mask(written == "", POINT)
    faults = written.map(lambda cell: f"{cell!r} is not start, stop or point; correct it").where(statuses.isna())
    times = for_sorting(table.moment, unit)
    # A faulty press stays as a row of its own, to be reported with its line.
    statuses = statuses.mask(statuses.isna() | np.isnan(times), POINT)
    table = table.assign(**{column: statuses, FAULT: faults}).iloc[times.argsort(kind="stable")]
    about = [as_text(table[name]) for name in ["video", *headings.of_whom(table.columns)]]
    keys = zip(as_text(table.label).map(label_key), *about, strict=True)
    left_out = Counter[str]()
    pairs = sorted(paired(zip(keys, table[column], strict=True), left_out))
    actions = table.iloc[[first for first, _ in pairs]].drop(columns=column).rename(columns={"moment": "start"})
    actions["end"] = table.moment.iloc[[last for _, last in pairs]].to_numpy()
    if subject := next((name for name in actions if name.lower() == "subject"), None):
        actions = actions.rename(columns={subject: "subject"})
        actions["person"] = actions.get("person", actions.subject)
    return Cells(actions, place, {"start": unit, "end": unit}, left_out)


def _status(cell: str) -> str | None:
    return next((status for status, words in STATUSES.items() if words.fullmatch(label_key(cell))), None)
