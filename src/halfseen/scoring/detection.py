"""How well timed actions match the truth. No result depends on the order of rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from halfseen.core.segments import SpanIndex, tiou
from halfseen.formats.people import WHO, person_keys

TIOUS = (0.3, 0.4, 0.5, 0.6, 0.7)
EVENT_TIOU = 0.5
SMG_TIOU = 0.3 + 1e-6  # that benchmark asks for more than 0.3
TOLERANCES_S = (0.5, 1.0, 2.0)
POINT_S = 1.0  # a point event is scored as an action this long, so tIoU 0.5 allows a third of a second


def measure(truth: pd.DataFrame, found: pd.DataFrame) -> dict[str, Any]:
    """mAP and F1 scores of `found` against `truth`. Who did what counts if both come from `with_people_matched`."""
    truth = distinct(truth)
    found = ranked(found)
    hit = hits(truth, found, (*TIOUS, SMG_TIOU))
    scores = found.score.to_numpy()
    of_class = found.groupby("label").indices
    by_class = {
        label: average_precision(hit[rows := of_class.get(label, []), :-1], scores[rows], count)
        for label, count in truth.label.value_counts().sort_index().items()
    }
    mean_ap = np.mean(list(by_class.values()), 0)
    events = len(truth) + len(found)
    return {
        "mAP": dict(zip(map(str, TIOUS), mean_ap.tolist(), strict=True)),
        "mean_mAP": float(mean_ap.mean()),
        "AP_by_class": {label: dict(zip(map(str, TIOUS), ap.tolist(), strict=True)) for label, ap in by_class.items()},
        "boundary_f1": {str(within): _boundary_hits(truth, found, within) / events for within in TOLERANCES_S},
        "event_f1": 2 * int(hit[:, TIOUS.index(EVENT_TIOU)].sum()) / events,
        "smg_f1": 2 * int(hit[:, -1].sum()) / events,
    }


def with_points_widened(rows: pd.DataFrame) -> pd.DataFrame:
    half_s = (rows.start == rows.end) * POINT_S / 2
    return rows.assign(start=rows.start - half_s, end=rows.end + half_s)


def distinct(truth: pd.DataFrame) -> pd.DataFrame:
    """An action written twice is one action, unless two people did it."""
    keys = truth[["start", "end", "label", "video"]].assign(person=person_keys(truth)).reset_index(drop=True)
    return truth.iloc[keys.drop_duplicates().sort_values(list(keys)).index]


def ranked(found: pd.DataFrame) -> pd.DataFrame:
    found = found if "score" in found else found.assign(score=1.0)
    return found.sort_values(["score", "start", "end"], ascending=[False, True, True])


def hits(truth: pd.DataFrame, found: pd.DataFrame, tious: Sequence[float]) -> np.ndarray:
    """Rows x tIoUs: whether each ranked row claims a true action that no better row has claimed."""
    hit = np.zeros((len(found), len(tious)), bool)
    least = np.array(tious)[:, None]
    every = np.arange(len(tious))
    for true_spans, spans, rows in _by_video_and_class(with_points_widened(truth), with_points_widened(found)):
        index = SpanIndex(true_spans)
        free = np.ones((len(tious), len(true_spans)), bool)
        for row, span in zip(rows, spans, strict=True):
            if len(near := index.near(*span)):
                overlaps = tiou(span, true_spans[near])
                offers = overlaps * (free[:, near] & (overlaps >= least))
                hit[row] = offers.any(1)
                free[every, near[offers.argmax(1)]] &= ~hit[row]
    return hit


def average_precision(hit: np.ndarray, scores: np.ndarray, actions: int) -> np.ndarray:
    """The area under the precision envelope, at each tIoU. Rows with one score are taken together."""
    last_of_tie = np.diff(scores, append=-np.inf) != 0
    right = hit.cumsum(0)[last_of_tie]
    precision = right / (np.flatnonzero(last_of_tie) + 1)[:, None]
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return np.asarray((np.diff(right, axis=0, prepend=0) * envelope).sum(0) / actions)


def _boundary_hits(truth: pd.DataFrame, found: pd.DataFrame, within_s: float) -> int:
    """The most starts and ends that can be paired, one to one, with true starts and ends of their class."""
    paired = 0
    for true_spans, spans, _ in _by_video_and_class(truth, found):
        for true_times, times in zip(np.sort(true_spans.T).tolist(), np.sort(spans.T).tolist(), strict=True):
            while true_times and times:
                if abs(true_times[-1] - times[-1]) <= within_s + 1e-9:
                    paired += 1
                    del true_times[-1], times[-1]
                else:
                    (true_times if true_times[-1] > times[-1] else times).pop()
    return paired


def _by_video_and_class(truth: pd.DataFrame, found: pd.DataFrame) -> Iterator[tuple[np.ndarray, ...]]:
    true_spans, spans = (table[["start", "end"]].to_numpy(float) for table in (truth, found))
    keys = ["video", "label", *([WHO] if WHO in truth and WHO in found else [])]
    true_rows = truth.groupby(keys).indices
    for key, rows in found.groupby(keys).indices.items():
        if key in true_rows:
            yield true_spans[true_rows[key]], spans[rows], rows
