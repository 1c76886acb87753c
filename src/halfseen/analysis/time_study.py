"""A time study: how long each action takes, the cycles, and which of those are out of the ordinary."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from halfseen.core.coverage import NO_SPANS, seconds_within, without
from halfseen.core.errors import InputError
from halfseen.core.segments import lengths, merged
from halfseen.formats.labels import label_key

USUAL_SHARE = 0.5  # of cycles, for a step to be part of the usual order
LONG_RATIO = 1.25  # a long cycle is beyond both this many times the median,
LONG_DEVIATIONS = 3  # and this many robust deviations from it
IDLE = "(idle)"
UNSEEN = "(could not see)"
UNCHECKED = "(not checked)"


class Observed(NamedTuple):
    """One shift."""

    actions: pd.DataFrame  # in order of start
    unseen: np.ndarray  # spans in which nobody could be seen
    duration_s: float
    unchecked: np.ndarray = NO_SPANS  # spans that were never searched or labelled


def by_action(shifts: Sequence[Observed]) -> pd.DataFrame:
    """Time without an action is idle only if it was checked, with the person in sight. Shares are of checked time."""
    rows = pd.concat([shift.actions for shift in shifts])
    lengths_s = {label: own.to_numpy(float) for label, own in (rows.end - rows.start).groupby(rows.label.to_numpy())}
    idle = []
    unseen = []
    taken_s = defaultdict[str, float](float)  # without counting twice what overlaps
    for shift in shifts:
        busy = shift.actions[["start", "end"]].to_numpy(float)
        checked = without(np.array([[0, shift.duration_s]]), shift.unchecked)
        idle.append(lengths(without(checked, np.r_[busy, shift.unseen])))
        unseen.append(lengths(without(shift.unseen.clip(0, shift.duration_s), np.r_[busy, shift.unchecked])))
        for label, own in shift.actions.groupby("label").indices.items():
            taken_s[str(label)] += seconds_within(merged(busy[own]), checked).sum()
    lengths_s |= {IDLE: np.concatenate(idle), UNSEEN: np.concatenate(unseen)}
    unchecked_s = np.concatenate([lengths(shift.unchecked) for shift in shifts])
    total_s = sum(shift.duration_s for shift in shifts) - unchecked_s.sum()
    shares = {name: taken_s.get(name, own.sum()) / total_s for name, own in lengths_s.items() if total_s > 0}
    if len(unchecked_s):
        lengths_s[UNCHECKED] = unchecked_s
    return pd.DataFrame(
        {"action": name, **spread(own), "total_s": own.sum(), "share": shares.get(name, np.nan)}
        for name, own in lengths_s.items()
    )


def spread(lengths_s: np.ndarray) -> dict[str, float]:
    quantiles = np.quantile(lengths_s, [0.5, 0.25, 0.75]) if len(lengths_s) else [np.nan] * 3
    named = dict(zip(("median_s", "q1_s", "q3_s"), quantiles, strict=True))
    return {"count": len(lengths_s), **named, "sd_s": pd.Series(lengths_s, dtype=float).std()}


def first_step(shifts: Sequence[Observed], named: str | None) -> str | None:
    """Unless it is `named`: of the classes that come often, the one that comes first."""
    labels = pd.concat([shift.actions.label for shift in shifts])
    counts = labels.value_counts()
    if named is None:
        return next((label for label in labels if counts[label] >= USUAL_SHARE * counts.median()), None)
    if step := next((label for label in counts.index if label_key(label) == label_key(named)), None):
        return str(step)
    raise InputError(f"no action is called {named!r}; start the cycle with one of {', '.join(sorted(counts.index))}")


def cycles(shifts: Sequence[Observed], step: str | None) -> tuple[pd.DataFrame, list[str]]:
    """Each runs from one start of `step` to the next, in checked time. Returns them, and the usual order of steps."""
    rows = []
    places = []
    for index, shift in enumerate(shifts):
        times_s = shift.actions.start.to_numpy()
        labels = shift.actions.label.to_numpy()
        edges = np.r_[0, shift.unseen.ravel(), shift.duration_s + 1]
        unseen_by = np.r_[0, np.c_[0 * shift.unseen[:, 0], lengths(shift.unseen)].ravel(), 0].cumsum()
        for first, after in pairwise(np.flatnonzero(labels == step).tolist()):
            span_s = times_s[[first, after]]
            if seconds_within(span_s[None].astype(float), shift.unchecked)[0] > 0:
                continue
            rows.append((index, span_s[0], span_s[1] - span_s[0], np.diff(np.interp(span_s, edges, unseen_by))[0]))
            places.append(
                {label: (times_s[n] - span_s[0]) for n, label in reversed([*enumerate(labels[first:after], first)])}
            )
    table = pd.DataFrame(rows, columns=["shift", "start", "length_s", "unseen_s"])
    when = pd.DataFrame(places)
    order = when.loc[:, when.notna().mean() >= USUAL_SHARE].median().sort_values(kind="stable").index.tolist()
    median_s = table.length_s.median()
    longest_s = max(
        LONG_RATIO * median_s, median_s + LONG_DEVIATIONS * 1.4826 * (table.length_s - median_s).abs().median()
    )
    skipped = [", ".join(label for label in order if label not in own) for own in places]
    return table.assign(skipped=pd.Series(skipped, dtype=object), long=table.length_s > longest_s), order
