"""A point event is learned as a short action, and reported as its middle."""

from collections.abc import Mapping

import pandas as pd


def widened(rows: pd.DataFrame, points: Mapping[str, float]) -> pd.DataFrame:
    """The `rows`, with those of each class in `points` given its length in seconds."""
    half_s = rows.label.map(points).astype(float).fillna(0) / 2
    return rows.assign(start=rows.start - half_s, end=rows.end + half_s)


def narrowed(rows: pd.DataFrame, points: Mapping[str, float]) -> pd.DataFrame:
    """The `rows`, with those of each class in `points` at their middle."""
    is_point = rows.label.isin(list(points))
    middle_s = ((rows.start + rows.end) / 2).round(3)
    return rows.assign(start=rows.start.mask(is_point, middle_s), end=rows.end.mask(is_point, middle_s))
