"""Keeping results to the time that was checked: elsewhere they are neither right nor wrong."""

import numpy as np
import pandas as pd

from halfseen.core.coverage import contains, seconds_within
from halfseen.core.segments import SpanIndex, lengths, overlap, tiou
from halfseen.formats.annotations import JOINED_WITHIN_S, Annotations
from halfseen.scoring.detection import TIOUS, with_points_widened


def in_checked_time(truth: Annotations, found: pd.DataFrame) -> pd.DataFrame:
    """The rows of `found` that `truth` can judge. Those of a recording that it does not name all stay.

    A row stays if half of it was checked, or if it matches a true action. Where the checking stops in the middle of
    the work, as when steps abut, the true end of the last action is not known, so the row is cut there too.
    """
    partial = set(truth.partial)
    if not partial:
        return found
    spans = found[["start", "end"]].to_numpy(float, copy=True)
    labels = found.label.to_numpy()
    stays = np.ones(len(found), bool)
    true_rows = truth.events.groupby("video").indices
    for name, rows in found.groupby("video").indices.items():
        if name in partial:
            actions = with_points_widened(truth.events.iloc[true_rows.get(name, [])])
            stays[rows], spans[rows] = _in_recording(truth.coverage[str(name)], actions, spans[rows], labels[rows])
    return found.assign(start=spans[:, 0], end=spans[:, 1])[stays]


def without_unchecked_time(truth: Annotations, rows: pd.DataFrame) -> pd.DataFrame:
    """The `rows` on a clock that stands still wherever `truth` was not checked."""
    spans = rows[["start", "end"]].to_numpy(float, copy=True)
    partial = set(truth.partial)
    for name, own in rows.groupby("video").indices.items():
        if name in partial:
            since_zero = np.c_[np.zeros(2 * len(own)), spans[own].ravel()]
            spans[own] = seconds_within(since_zero, truth.coverage[str(name)]).reshape(-1, 2)
    return rows.assign(start=spans[:, 0], end=spans[:, 1])


def _in_recording(
    checked: np.ndarray, actions: pd.DataFrame, spans: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which spans stay, and the spans as cut."""
    checked_s = seconds_within(spans, checked)
    stays = np.where(lengths(spans) > 0, checked_s >= lengths(spans) / 2, contains(checked, spans[:, 0]))
    true_spans = actions[["start", "end"]].to_numpy(float)
    true_labels = actions.label.to_numpy()
    index = SpanIndex(true_spans)
    for row in np.flatnonzero((checked_s > 0) & (checked_s < lengths(spans) - 1e-6)):
        edges = checked[overlap(checked, spans[row]).argmax()]
        near = index.near(*spans[row])
        same = true_spans[near[true_labels[near] == labels[row]]]
        is_busy = (np.abs(same - edges) <= JOINED_WITHIN_S).any(0)
        spans[row] = spans[row].clip(*np.where(is_busy, edges, [-np.inf, np.inf]))
        stays[row] |= (tiou(spans[row], same) >= min(TIOUS)).any()
    return stays, spans
