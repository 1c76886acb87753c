"""One name for each class."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from halfseen.formats.labels.cells import BACKGROUND

BETWEEN_WORDS = re.compile(r"(?<=[^\W_])(_+|-)(?=[^\W_])")  # not the sign in "tilt -1"


def label_key(label: str) -> str:
    """Labels are one class if they differ only by case, a full stop, or spaces, `_` or `-` between words."""
    plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
    return " ".join(BETWEEN_WORDS.sub(" ", plain).split())


def spelled_as(rows: pd.DataFrame, classes: Iterable[str]) -> pd.DataFrame:
    """`rows`, with each label spelled as it is among `classes`."""
    known = set(classes)
    spellings = {label_key(label): label for label in sorted(known)}
    meant = {x: x if x in known else spellings.get(label_key(x), x) for x in rows.label.unique()}
    return rows.assign(label=rows.label.map(meant))


def one_spelling(labels: pd.Series) -> pd.Series:
    commonest_last = labels.value_counts().sort_index().sort_values(kind="stable").index
    keys = {label: label_key(label) for label in commonest_last}
    spellings = {key: label for label, key in keys.items()} | {BACKGROUND: BACKGROUND}
    return labels.map({label: spellings[key] for label, key in keys.items()}).astype(object)
