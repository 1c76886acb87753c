"""What the labelled times decide about a detector: its clock, its point events and which classes may overlap."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from halfseen.core.segments import SpanIndex, lengths, overlap
from halfseen.perceive.identity import TIMELINE
from halfseen.perceive.inputs import Source

STEPS_IN_A_SHORT_ACTION = 8
OVERLAP_SHARE = 0.25  # of the shorter action; less is a sloppy boundary
POINT_LENGTHS_S = (0.3, 1.0)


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


def widened(rows: pd.DataFrame, points: Mapping[str, float]) -> pd.DataFrame:
    half_s = rows.label.map(points).astype(float).fillna(0) / 2
    return rows.assign(start=rows.start - half_s, end=rows.end + half_s)


def narrowed(rows: pd.DataFrame, points: Mapping[str, float]) -> pd.DataFrame:
    is_point, middle_s = rows.label.isin(list(points)), ((rows.start + rows.end) / 2).round(3)
    return rows.assign(start=rows.start.mask(is_point, middle_s), end=rows.end.mask(is_point, middle_s))


def rate_hz(actions: pd.DataFrame, source: Source, streams: Sequence[str]) -> float:
    """The fastest stream's rate, divided for as long as the briefest class still spans enough steps."""
    parts = {"rgb": source.given.features, "pose": source.given.poses}
    native_hz = max((part.timeline if (part := parts[stream]) else TIMELINE).rate_hz for stream in streams)
    short_s = (actions.end - actions.start).groupby(actions.label).quantile(0.1).min()
    return native_hz / max(1, math.floor(native_hz * short_s / STEPS_IN_A_SHORT_ACTION))


def overlapping(actions: pd.DataFrame) -> list[tuple[str, str]]:
    """The pairs of classes that were labelled at the same time."""
    pairs = set()
    for _, rows in actions.drop_duplicates(["video", "start", "end", "label"]).groupby("video"):
        spans, labels = rows[["start", "end"]].to_numpy(), rows.label.to_numpy()
        index = SpanIndex(spans)
        for row, span in enumerate(spans):
            near = np.setdiff1d(index.near(*span), row)
            shared = overlap(span, spans[near]) > OVERLAP_SHARE * np.minimum(lengths(span), lengths(spans[near]))
            pairs |= {(labels[row], other) for other in labels[near[shared]] if labels[row] <= other}
    return sorted(pairs)
