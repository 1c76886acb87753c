"""How well a sequence of steps matches the truth: the measures of Lea et al. 2017, and the error of mean durations.

Frames are counted in runs, so the cost goes by the number of rows and not by the length of a recording.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from halfseen.core.coverage import contains
from halfseen.core.segments import SpanIndex, lengths, merged, runs, tiou
from halfseen.core.timeline import Timeline
from halfseen.formats.annotations import Annotations
from halfseen.formats.people import TOGETHER, WHO
from halfseen.scoring.checked import in_checked_time, without_unchecked_time
from halfseen.scoring.detection import with_points_widened
from halfseen.scoring.people import NOBODY, with_people_matched

FRAMES = Timeline(30.0)
OVERLAPS = (0.1, 0.25, 0.5)
PAUSE = -1  # classes are numbered from 0
UNCHECKED = -2
LEAST_FILLED = 0.75  # of the time from the first label to the last, for labels to count as steps
MOST_DOUBLED = 0.05  # of the labelled time may have two labels


@dataclass(frozen=True)
class Segments:
    """The runs of frames that have one class. Pauses are left out."""

    spans: np.ndarray  # segments x (first frame, frame after the last)
    classes: np.ndarray

    @classmethod
    def between(cls, edges: np.ndarray, classes: np.ndarray) -> "Segments":
        """From the class of the frames between each of the `edges` and the next."""
        same = runs(classes)
        same = same[classes[same[:, 0]] >= 0]
        return cls(edges[same], classes[same[:, 0]])


def measure(truth: Annotations, found: pd.DataFrame) -> dict[str, Any]:
    """Frame accuracy, edit score and segment F1, as means over recordings, and each step's duration.

    A recording counts from its first label to its last, less any time between that was not checked. Where people are
    told apart, it counts once for each. A pause is a class for frame accuracy, and is left out of the other two.

    Args:
        truth: The true actions, and the time that was checked.
        found: All the found actions, in checked time or not. Where two overlap, the one with the higher score counts.
    """
    partial = set(truth.partial)
    accuracies = []
    edits = []
    f1s = []
    for video, true_rows, found_rows in _timelines(*with_people_matched(truth.events, found)):
        checked = _frames(truth.coverage[video]) if video in partial else None
        edges, true_classes, classes = _classes_over_time(true_rows, found_rows, checked)
        frames = np.diff(edges) * (true_classes != UNCHECKED)
        accuracies.append(frames[true_classes == classes].sum() / max(frames.sum(), 1))
        true_segments = Segments.between(edges, true_classes)
        segments = Segments.between(edges, classes)
        edits.append(edit_score(true_segments.classes.tolist(), segments.classes.tolist()))
        f1s.append(_segment_f1(true_segments, segments))
    count = max(len(edits), 1)
    mean_f1 = np.reshape(f1s, (-1, len(OVERLAPS))).sum(0) / count
    judged = in_checked_time(truth, found[found.video.isin({*truth.coverage, *truth.events.video})])
    return {
        "frame_accuracy": float(sum(accuracies) / count),
        "edit": float(sum(edits) / count),
        "segment_f1": dict(zip(map(str, OVERLAPS), mean_f1.tolist(), strict=True)),
        "duration_by_class": durations(truth.events, judged),
    }


def durations(truth: pd.DataFrame, found: pd.DataFrame) -> dict[str, dict[str, float | None]]:
    """For each class of `truth`, how the lengths of its rows in `found` compare. Point events have no length.

    Returns:
        By class: `true_count`, `found_count`, `true_mean_s`, `found_mean_s`, `error_s` (found less true), `error` (the
        same as a fraction of the true mean) and `spread_ratio` (the found standard deviation over the true one).
        Whatever there are too few rows for is None.
    """
    truth = truth.drop_duplicates([name for name in ("video", "label", "start", "end", "person") if name in truth])
    true = _length_statistics(truth)
    other = _length_statistics(found).reindex(true.index)
    table = pd.DataFrame(
        {
            "true_count": true["count"],
            "found_count": other["count"].fillna(0).astype(int),
            "true_mean_s": true["mean"],
            "found_mean_s": other["mean"],
            "error_s": other["mean"] - true["mean"],
            "error": other["mean"] / true["mean"] - 1,
            "spread_ratio": other["std"] / true["std"].where(true["std"] > 1e-6),
        }
    )
    return dict(table.astype(object).where(table.notna(), None).to_dict("index"))


def are_steps(truth: Annotations) -> bool:
    """Whether each person in `truth` does one thing at a time, with few pauses, as the step measures assume."""
    events = without_unchecked_time(truth, truth.events)
    extent_s = filled_s = labelled_s = 0.0
    steps = timelines = 0
    for _, rows, _ in _timelines(*with_people_matched(events, events), widen_points=False):
        spans = rows[["start", "end"]].to_numpy(float)
        extent_s += np.ptp(spans)
        filled_s += lengths(merged(spans)).sum()
        labelled_s += lengths(spans).sum()
        steps += len(spans)
        timelines += 1
    is_filled = filled_s > LEAST_FILLED * extent_s
    return bool(steps >= 2 * timelines and is_filled and labelled_s <= (1 + MOST_DOUBLED) * filled_s)


def edit_score(truth: Sequence[int], found: Sequence[int]) -> float:
    """1 less the Levenshtein distance from `truth` to `found`, as a share of the longer of them.

    The bits of one integer hold a whole column of the usual table, as its rises and falls (Myers 1999).
    """
    if not truth:
        return float(not found)
    places: dict[int, int] = {}
    for place, item in enumerate(truth):
        places[item] = places.get(item, 0) | 1 << place
    column = (1 << len(truth)) - 1
    rises = column
    falls = 0
    for item in found:
        matches = places.get(item, 0) | falls
        as_diagonal = (((matches & rises) + rises) ^ rises) | matches
        rises_across = (falls | (as_diagonal | rises) ^ column) << 1 | 1
        falls_across = (rises & as_diagonal) << 1
        rises = (falls_across | (as_diagonal | rises_across) ^ column) & column
        falls = rises_across & as_diagonal & column
    distance = len(found) + rises.bit_count() - falls.bit_count()
    return 1 - distance / max(len(truth), len(found))


def _timelines(
    truth: pd.DataFrame, found: pd.DataFrame, widen_points: bool = True
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """For each recording and true person: its name, and the true and the found rows, with classes as numbers."""
    names = pd.Index(sorted({*truth.label, *found.label}))

    def by_person(rows: pd.DataFrame) -> pd.DataFrame:
        rows = with_points_widened(rows) if widen_points else rows
        rows = rows.assign(label=names.get_indexer(rows.label), score=rows.get("score", 1.0))
        people = [[who] if who.startswith(NOBODY) else who.split(TOGETHER) for who in rows[WHO]]
        rows = rows[["video", "start", "end", "label", "score"]].assign(**{WHO: people}).explode(WHO)
        return rows.sort_values(["score", "start", "end", "label"], ascending=[True, True, False, True])

    found = by_person(found)
    found_rows = found.groupby(["video", WHO]).indices
    for key, rows in by_person(truth.assign(score=1.0)).groupby(["video", WHO]):
        yield str(key[0]), rows, found.iloc[found_rows.get(key, [])]


def _classes_over_time(
    truth: pd.DataFrame, found: pd.DataFrame, checked: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frames at which anything changes, and the true and the found class from each of them to the next."""
    true_spans = _frames(truth[["start", "end"]].to_numpy(float))
    first = true_spans.min()
    last = max(true_spans.max(), first + 1)
    spans = _frames(found[["start", "end"]].to_numpy(float)).clip(first, last)
    checked = np.array([[first, last]]) if checked is None else checked.clip(first, last)
    edges = np.unique(np.r_[last, true_spans.ravel(), spans.ravel(), checked.ravel()])
    is_checked = contains(checked, (edges[:-1] + edges[1:]) / 2)

    def painted(spans: np.ndarray, labels: pd.Series) -> np.ndarray:
        classes = np.full(len(edges) - 1, PAUSE)
        for (start, end), label in zip(edges.searchsorted(spans).tolist(), labels, strict=True):
            classes[start:end] = label  # a later row covers an earlier one
        return np.where(is_checked, classes, UNCHECKED)

    return edges, painted(true_spans, truth.label), painted(spans, found.label)


def _frames(times_s: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(FRAMES.to_steps(times_s)))


def _segment_f1(truth: Segments, found: Segments) -> np.ndarray:
    """At each of OVERLAPS. A found segment claims the true one of its class that it overlaps most, or none."""
    best_claims = np.zeros(len(truth.spans))
    index = SpanIndex(truth.spans)
    for span, label in zip(found.spans, found.classes, strict=True):
        near = index.near(*span)
        near = near[truth.classes[near] == label]
        if len(near):
            overlaps = tiou(span, truth.spans[near])
            claimed = near[overlaps.argmax()]
            best_claims[claimed] = max(best_claims[claimed], overlaps.max())
    hits = (best_claims[:, None] >= OVERLAPS).sum(0)
    return np.asarray(2 * hits / max(len(truth.spans) + len(found.spans), 1))


def _length_statistics(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(length_s=(rows.end - rows.start).astype(float))
    rows = rows[rows.length_s > 0].sort_values("length_s")  # sums then round alike in any order of rows
    return rows.groupby("label").length_s.agg(["count", "mean", "std"])
