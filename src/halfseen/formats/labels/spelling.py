"""One name for each class."""

import unicodedata
from collections.abc import Iterable

import pandas as pd

from halfseen.formats.labels.cells import BACKGROUND


def label_key(label: str) -> str:
    """Labels that differ only by case, spaces or a full stop are one class."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())


def spelled_as(rows: pd.DataFrame, classes: Iterable[str]) -> pd.DataFrame:
    spellings = {label_key(label): label for label in classes}
    return rows.assign(label=rows.label.map({x: spellings.get(label_key(x), x) for x in rows.label.unique()}))


def one_spelling(labels: pd.Series) -> pd.Series:
    commonest_last = labels.value_counts().sort_index().sort_values(kind="stable").index
    keys = {label: label_key(label) for label in commonest_last}
    spellings = {key: label for label, key in keys.items()} | {BACKGROUND: BACKGROUND}
    return labels.map({label: spellings[key] for label, key in keys.items()}).astype(object)
