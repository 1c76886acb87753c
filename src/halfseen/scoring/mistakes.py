"""Each disagreement between found and true actions, and its kind."""

import numpy as np
import pandas as pd

from halfseen.core.segments import SpanIndex, tiou
from halfseen.formats.people import WHO, person_cells
from halfseen.scoring.detection import EVENT_TIOU, with_points_widened

KINDS = ("miss", "false alarm", "confusion", "boundary")
BOUNDARY_S = 0.5
CONFUSED_TIOU = 0.3


def mistakes(truth: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """For the rows of one clock. They are paired one to one: the same class first, then the greatest overlap.

    If `truth` and `found` come from `with_people_matched`, only rows of one person are paired.
    """
    truth = _in_order(truth)
    found = _in_order(found)
    true_who = truth[WHO].to_numpy()
    who = found[WHO].to_numpy()
    true_people = person_cells(truth)
    people = person_cells(found)
    true_spans, spans = (with_points_widened(rows)[["start", "end"]].to_numpy(float) for rows in (truth, found))
    true_labels = truth.label.to_numpy()
    labels = found.label.to_numpy()
    index = SpanIndex(true_spans)
    offers = []
    for row, span in enumerate(spans):
        near = index.near(*span)
        near = near[true_who[near] == who[row]]
        for other, overlap in zip(near, tiou(span, true_spans[near]), strict=True):
            same = true_labels[other] == labels[row]
            if overlap >= CONFUSED_TIOU or (same and overlap > 0):
                offers.append((not (same and overlap >= CONFUSED_TIOU), -overlap, row, other))
    unfound = set(range(len(truth)))
    untrue = set(range(len(found)))
    rows = []
    for _, negative_overlap, row, other in sorted(offers):
        if row in untrue and other in unfound:
            untrue.remove(row)
            unfound.remove(other)
            off_s = spans[row] - true_spans[other]
            kind = "boundary" if true_labels[other] == labels[row] else "confusion"
            if kind == "confusion" or -negative_overlap < EVENT_TIOU or np.abs(off_s).max() > BOUNDARY_S:
                rows.append((kind, *true_spans[other], true_labels[other], labels[row], *off_s, true_people[other]))
    rows += [
        ("miss", *true_spans[other], true_labels[other], "", np.nan, np.nan, true_people[other]) for other in unfound
    ]
    rows += [("false alarm", *spans[row], "", labels[row], np.nan, np.nan, people[row]) for row in untrue]
    columns = ["kind", "start", "end", "true", "found", "start_off_s", "end_off_s", "person"]
    return pd.DataFrame(rows, columns=columns).sort_values(["start", "end", "kind", "true", "found", "person"])


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Ties are settled by position, so it must not be the file's."""
    rows = rows if WHO in rows else rows.assign(**{WHO: ""})
    return rows.sort_values(["start", "end", "label", WHO])
