"""What the `person` column of labels and results means."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from halfseen.core.region import TOGETHER
from halfseen.formats.labels.times import as_text

UNKNOWN = "(unknown)"
WHO = "matched_person"  # a column that scoring adds, in which rows must agree if they are to match


def people_in(cell: str) -> list[str]:
    """The names in one `cell` of the column; none if it is blank."""
    names = (" ".join(name.split()) for name in unicodedata.normalize("NFC", cell).split(TOGETHER))
    # A column of track numbers with blanks in it is often saved as 0.0, 1.0.
    return [name.removesuffix(".0") if is_unnamed(name.removesuffix(".0")) else name for name in names if name]


def is_unnamed(name: str) -> bool:
    """Whether `name` is only a track's number, which says nothing of who that is."""
    return name.isdecimal()


def title_of(name: str) -> str:
    """The person called `name`, for a heading."""
    return f"person {name}" if is_unnamed(name) else name


def lanes_of(title: str, rows: pd.DataFrame, people: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The `rows` as a timeline's lanes: one for each of the `people` who acts, or else one called `title`."""
    own = by_person(rows, people) if people else {}
    return {f"{title}: {title_of(name)}": actions for name, actions in own.items()} or {title: rows}


def person_cells(rows: pd.DataFrame) -> np.ndarray:
    """The person of each of the `rows`, as text; blank if there is none."""
    return as_text(rows.person).to_numpy(object) if "person" in rows else np.full(len(rows), "", object)


def several_people(rows: pd.DataFrame) -> list[str]:
    """The people of the `rows`, in order, if there are several; otherwise none.

    Tracks are numbered afresh in each recording, so numbers only tell people apart within one. Even there, a lone
    worker may come back from hiding with a new number.
    """
    cells = pd.DataFrame({"video": rows.video.to_numpy(), "cell": person_cells(rows)}).drop_duplicates()
    named = sorted((name, video) for video, cell in cells.to_numpy() for name in people_in(cell))
    spellings = {name.casefold(): name for name, _ in reversed(named)}
    if sum(not is_unnamed(name) for name in spellings) < 2 and not _work_side_by_side(rows):
        return []
    return sorted(spellings.values(), key=lambda name: name.zfill(20) if is_unnamed(name) else name.casefold())


def _work_side_by_side(rows: pd.DataFrame) -> bool:
    """Whether, in any recording, different people act at once or keep taking turns."""
    rows = rows.assign(person=person_keys(rows)).sort_values("start")
    for _, own in rows[rows.person != ""].groupby("video"):
        changes = (own.person != own.person.shift()).to_numpy()[1:]
        at_once = own.start.to_numpy()[1:] < ((own.start + own.end) / 2).to_numpy()[:-1]
        if (changes & at_once).any() or changes.sum() > 2 * (own.person.nunique() - 1):
            return True
    return False


def by_person(rows: pd.DataFrame, people: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The `rows` of each of the `people` who has any. What two do together is in both, and a blank is UNKNOWN's."""
    keys = pd.Series(person_keys(rows))
    parts = {
        name: rows[keys.isin([key for key in keys.unique() if name.casefold() in people_in(key)]).to_numpy()]
        for name in people
    }
    parts[UNKNOWN] = rows[(keys == "").to_numpy()]
    return {name: own for name, own in parts.items() if len(own)}


def person_keys(rows: pd.DataFrame) -> np.ndarray:
    """The person of each of the `rows`, as text that is equal for the same people in any case and order."""
    cells = person_cells(rows)
    keys = {cell: TOGETHER.join(sorted(set(people_in(cell.casefold())))) for cell in set(cells)}
    return np.array([keys[cell] for cell in cells], object)
