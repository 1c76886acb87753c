"""What the `person` column of labels and results means."""

import unicodedata

import numpy as np
import pandas as pd

from halfseen.formats.labels.times import as_text

TOGETHER = "+"  # as in "left+right", for what two people do together
WHO = "matched_person"  # a column that scoring adds, in which rows must agree if they are to match


def people_in(cell: str) -> list[str]:
    """The names in one `cell` of the column; none if it is blank."""
    names = (" ".join(name.split()) for name in unicodedata.normalize("NFC", cell).split(TOGETHER))
    # A column of track numbers with blanks in it is often saved as 0.0, 1.0.
    return [name.removesuffix(".0") if is_unnamed(name.removesuffix(".0")) else name for name in names if name]


def is_unnamed(name: str) -> bool:
    """Whether `name` is only a track's number, which says nothing of who that is."""
    return name.isdecimal()


def person_cells(rows: pd.DataFrame) -> np.ndarray:
    """The person of each of the `rows`, as text; blank if there is none."""
    return as_text(rows.person).to_numpy(object) if "person" in rows else np.full(len(rows), "", object)


def person_keys(rows: pd.DataFrame) -> np.ndarray:
    """The person of each of the `rows`, as text that is equal for the same people in any case and order."""
    cells = person_cells(rows)
    keys = {cell: TOGETHER.join(sorted(set(people_in(cell.casefold())))) for cell in set(cells)}
    return np.array([keys[cell] for cell in cells], object)
