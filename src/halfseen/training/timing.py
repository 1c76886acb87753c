"""What the labelled times decide about a detector: its clock, its point events, and how actions follow or overlap."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from halfseen.core.segments import SpanIndex, lengths, overlap
from halfseen.core.streams import StreamSpec
from halfseen.formats.annotations import Annotations

STEPS_IN_A_SHORT_ACTION = 8
MOST_STEPS_IN_A_USUAL_ACTION = 64
OVERLAP_SHARE = 0.25  # of the shorter action; less is a sloppy boundary
POINT_LENGTHS_S = (0.3, 1.0)
ABUTTING_SHARE = 0.2  # of the median action; a shorter gap is a sloppy boundary
LEAST_ABUTTING = 0.9  # of the changes from one action to the next
FEWEST_CHANGES = 3
MOST_OVERLAPPED = 0.02  # of the actions: slips of the labeller


def point_lengths_s(actions: pd.DataFrame) -> dict[str, float]:
    """A class whose rows have no length is learned as short actions, short enough that few of them touch."""
    lengths_s = {}
    for label, rows in actions.groupby("label"):
        if (rows.start == rows.end).all():
            gaps_s = rows.sort_values("start").groupby("video").start.diff().dropna()
            lengths_s[label] = round(
                float(np.clip(0.8 * gaps_s.quantile(0.1) if len(gaps_s) else 1, *POINT_LENGTHS_S)), 3
            )
    return lengths_s


def rate_hz(actions: pd.DataFrame, specs: Mapping[str, StreamSpec], step_s: float | None = None) -> float:
    """The fastest stream's rate, divided for as long as the briefest class still spans enough steps.

    A sequence costs more the longer its actions are, so it is divided further if `step_s` would span too many.
    """
    native_hz = max(spec.rate_hz for spec in specs.values())
    short_s = (actions.end - actions.start).groupby(actions.label).quantile(0.1).min()
    least = math.ceil(native_hz * step_s / MOST_STEPS_IN_A_USUAL_ACTION) if step_s else 1
    return float(native_hz / max(least, math.floor(native_hz * short_s / STEPS_IN_A_SHORT_ACTION)))


def step_s(annotations: Annotations) -> float | None:
    """The median action's length if each person's actions are steps: one follows another, and none overlap."""
    events = annotations.events.sort_values(["start", "end"])
    median_s = float((events.end - events.start).median())
    gaps_s: list[float] = []
    overlapped = 0
    for (video, *_), rows in events.groupby([name for name in ("video", "person") if name in events], dropna=False):
        rows = rows.drop_duplicates(["start", "end", "label"])
        overlapped += len({row for row, _ in overlapping_rows(rows)})
        spans = rows[["start", "end"]].to_numpy(float)
        parts = np.searchsorted(annotations.coverage[str(video)][:, 0], spans.mean(1))
        gaps_s.extend((spans[1:, 0] - np.maximum.accumulate(spans[:-1, 1]))[np.diff(parts) == 0])
    if len(gaps_s) < FEWEST_CHANGES or events.label.nunique() < 2 or overlapped > MOST_OVERLAPPED * len(events):
        return None
    return round(median_s, 3) if np.mean(np.array(gaps_s) <= ABUTTING_SHARE * median_s) >= LEAST_ABUTTING else None


def overlapping(tracks: Sequence[pd.DataFrame]) -> list[tuple[str, str]]:
    """The pairs of classes that were labelled at the same time, in the actions of any one of the `tracks`."""
    pairs = {(rows.label[a], rows.label[b]) for rows in tracks for a, b in overlapping_rows(rows)}
    return sorted(pair for pair in pairs if pair[0] <= pair[1])


def overlapping_rows(actions: pd.DataFrame) -> Iterator[tuple[int, int]]:
    """The pairs of rows of one recording that share their time, each both ways round."""
    for _, rows in actions.groupby("video"):
        spans = rows[["start", "end"]].to_numpy(float)
        index = SpanIndex(spans)
        for row, span in enumerate(spans):
            near = np.setdiff1d(index.near(*span), row)
            shared = overlap(span, spans[near]) > OVERLAP_SHARE * np.minimum(lengths(span), lengths(spans[near]))
            yield from ((rows.index[row], other) for other in rows.index[near[shared]])
