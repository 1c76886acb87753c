"""A time study: how long each action takes, the cycles, and which of those are out of the ordinary."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError
from halfseen.core.segments import lengths, merged
from halfseen.formats.labels import label_key

USUAL_SHARE = 0.5  # of cycles, for a step to be part of the usual order
LONG_RATIO, LONG_DEVIATIONS = 1.25, 3  # a long cycle is beyond both: times the median, and robust deviations from it
IDLE, UNSEEN = "(idle)", "(could not see)"


class Observed(NamedTuple):
    """One shift."""

    actions: pd.DataFrame  # in order of start
    unseen: np.ndarray  # spans in which nobody could be seen
    duration_s: float


def by_action(shifts: Sequence[Observed]) -> pd.DataFrame:
    """Time without an action is idle only if the person could be seen."""
    rows = pd.concat([shift.actions for shift in shifts])
    stretches = {label: own.to_numpy(float) for label, own in (rows.end - rows.start).groupby(rows.label.to_numpy())}
    idle, unseen = [], []
    for shift in shifts:
        busy = shift.actions[["start", "end"]].to_numpy(float)
        idle.append(lengths(_gaps(np.r_[busy, shift.unseen], shift.duration_s)))
        unseen.append(lengths(_gaps(np.r_[busy, _gaps(shift.unseen, shift.duration_s)], shift.duration_s)))
    stretches |= {IDLE: np.concatenate(idle), UNSEEN: np.concatenate(unseen)}
    total_s = sum(shift.duration_s for shift in shifts)
    return pd.DataFrame(
        {"action": name, **spread(own), "total_s": own.sum(), "share": own.sum() / total_s}
        for name, own in stretches.items()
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
    """Each runs from one start of `step` to the next. Returns them, and the usual order of steps."""
    rows, places = [], []
    for index, shift in enumerate(shifts):
        times_s, labels = shift.actions.start.to_numpy(), shift.actions.label.to_numpy()
        edges = np.r_[0, shift.unseen.ravel(), shift.duration_s + 1]
        unseen_by = np.r_[0, np.c_[0 * shift.unseen[:, 0], lengths(shift.unseen)].ravel(), 0].cumsum()
        for first, after in pairwise(np.flatnonzero(labels == step).tolist()):
            span_s = times_s[[first, after]]
            rows.append((index, span_s[0], span_s[1] - span_s[0], np.diff(np.interp(span_s, edges, unseen_by))[0]))
            places.append(
                {label: (times_s[n] - span_s[0]) for n, label in reversed([*enumerate(labels[first:after], first)])}
            )
    table, when = pd.DataFrame(rows, columns=["shift", "start", "length_s", "unseen_s"]), pd.DataFrame(places)
    order = when.loc[:, when.notna().mean() >= USUAL_SHARE].median().sort_values(kind="stable").index.tolist()
    median_s = table.length_s.median()
    longest_s = max(
        LONG_RATIO * median_s, median_s + LONG_DEVIATIONS * 1.4826 * (table.length_s - median_s).abs().median()
    )
    skipped = [", ".join(label for label in order if label not in own) for own in places]
    return table.assign(skipped=pd.Series(skipped, dtype=object), long=table.length_s > longest_s), order


def _gaps(spans: np.ndarray, duration_s: float) -> np.ndarray:
    spans = merged(spans[lengths(spans) > 0]).clip(0, duration_s)
    gaps = np.r_[0, spans.ravel(), duration_s].reshape(-1, 2)
    return np.asarray(gaps[lengths(gaps) > 1e-6])
