"""Which time a set of labels shows to have been watched, where their file does not say.

People who label a part of a recording label densely and then stop, so a silence far longer than the pauses between
their labels was not watched. Rare actions come irregularly, and there a long silence proves nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from halfseen.core.segments import lengths, merged

NO_SPANS = np.zeros((0, 2))
ABUT_S = 0.1  # steps this close follow each other without a pause
POINT_MARGIN_S = 0.5
SHORTEST_UNWATCHED_S = 3.0  # before the first label or after the last
SHORTEST_HOLE_S = 30.0  # between labels
SCATTERED_S = 60.0  # work that is labelled densely has no usual pause this long, unless it is even
UNEVEN = 0.5  # the standard deviation of the logarithms
SHORT_RUN = 3  # actions; fewer show no pace
LONG_RUN = 8  # actions; fewer, all of one class, may be one bout of a rare action
SPELL_S = 30.0  # a shorter run may be such a bout too
MANY_STEPS = 20
RECURRING_HOLES = 3
STUDENT_99 = {1: 31.8, 2: 6.96, 3: 4.54, 4: 3.75, 5: 3.36, 7: 3.0, 10: 2.76, 30: 2.46, 1000: 2.33}  # by freedom


@dataclass(frozen=True)
class Labelling:
    """The actions labelled in one recording, whoever did them."""

    spans: np.ndarray  # actions x (start, end), sorted, at least one
    classes: np.ndarray
    duration_s: float

    @property
    def pauses_s(self) -> np.ndarray:
        """The time before each action but the first; negative if an earlier one is still going on."""
        return np.asarray(self.spans[1:, 0] - np.maximum.accumulate(self.spans[:-1, 1]))

    @property
    def extent(self) -> np.ndarray:
        return np.array([self.spans[:, 0].min(), self.spans[:, 1].max()])

    @property
    def ends(self) -> np.ndarray:
        """The time before the first action, and after the last."""
        first_s, last_s = self.extent
        return np.array([[0, first_s], [last_s, max(last_s, self.duration_s)]])

    def runs(self, longest_pause_s: float) -> list["Labelling"]:
        cuts = [0, *(np.flatnonzero(self.pauses_s > longest_pause_s) + 1), len(self.spans)]
        return [Labelling(self.spans[a:b], self.classes[a:b], self.duration_s) for a, b in pairwise(cuts)]


@dataclass(frozen=True)
class Guess:
    watched: np.ndarray  # sorted spans
    doubtful: np.ndarray  # those parts of `watched` that may as well not have been


@dataclass(frozen=True)
class Pace:
    """How closely the labels of a whole table follow each other."""

    action_s: float  # the median length
    pauses_s: np.ndarray  # sorted, without the silences that stand apart from the rest
    steps_abut: bool

    @classmethod
    def of(cls, labellings: list[Labelling], shortest_hole_s: float) -> "Pace":
        action_s = float(np.median(np.concatenate([lengths(one.spans) for one in labellings])))
        action_s = action_s or 2 * POINT_MARGIN_S
        # Actions that start together are one moment, and show nothing of the pace.
        pauses_s = np.concatenate([one.pauses_s[np.diff(one.spans[:, 0]) > 0] for one in labellings])
        ordered_s = np.sort(pauses_s.clip(0))
        usual = _count_usual(ordered_s, action_s, shortest_hole_s)
        touching = int(np.count_nonzero(np.abs(pauses_s) <= ABUT_S))
        return cls(action_s, ordered_s[:usual], steps_abut=touching >= max(0.95 * usual, SHORT_RUN - 1))

    @property
    def longest_pause_s(self) -> float:
        return float(self.pauses_s.max(initial=0))

    @property
    def is_scattered(self) -> bool:
        """Whether the pauses are long and uneven, as they are between rare actions."""
        return self.longest_pause_s > SCATTERED_S and bool(np.log(self.pauses_s + self.action_s).std() > UNEVEN)

    @property
    def margin_s(self) -> float:
        """How much time beside a run counts as watched: too little to hold much of the next action."""
        pause_s = np.median(self.pauses_s) if len(self.pauses_s) else self.action_s
        return float(min(pause_s / 2, max(self.action_s, 5)))

    @property
    def longest_end_s(self) -> float:
        """The most time, before the first label and after the last together, that passes for pauses."""
        if self.steps_abut:
            return ABUT_S if len(self.pauses_s) >= MANY_STEPS else SHORTEST_UNWATCHED_S
        return _longest_likely_s(self.pauses_s, self.action_s)


def guess_watched(labellings: Mapping[str, Labelling]) -> dict[str, Guess]:
    """All of each recording in `labellings`, less what its labels plainly leave out."""
    pace = Pace.of(list(labellings.values()), SHORTEST_HOLE_S)
    runs = {name: one.runs(max(pace.longest_pause_s, SHORTEST_HOLE_S)) for name, one in labellings.items()}
    every_run = [run for own in runs.values() for run in own]
    dense = not pace.is_scattered and _mostly_dense(every_run, pace)
    has_lone_actions = min(len(run.spans) for run in every_run) == 1
    longest_pause_s = max(one.pauses_s.max(initial=0) for one in labellings.values())
    guesses = {}
    for name, one in labellings.items():
        holes = _between(runs[name])
        unwatched, doubtful = _judge_holes(runs[name], pace)
        if not dense:  # the runs may be bouts of a rare action, and where some actions come alone, they are
            doubtful = (doubtful | unwatched) & (not has_lone_actions)
            unwatched = np.zeros_like(unwatched)
        longest_break_s = lengths(holes[~unwatched]).max(initial=0)
        ends_s = lengths(one.ends)
        is_part = dense and ends_s.sum() > max(pace.longest_end_s, 2 * longest_break_s)
        open_ends = is_part & (ends_s > max(1.5 * pace.longest_pause_s, longest_break_s))
        like_a_pause_s = 2 * (max(pace.longest_pause_s, longest_break_s) if dense else longest_pause_s)
        odd_ends = ~open_ends & (ends_s > max(like_a_pause_s, 4 * pace.action_s, SHORTEST_HOLE_S))
        watched = _watched(one, holes[unwatched], open_ends, pace.margin_s)
        guesses[name] = Guess(watched, merged(np.r_[holes[doubtful], one.ends[odd_ends]]))
    return guesses


def labelled_parts(labellings: Mapping[str, Labelling]) -> dict[str, np.ndarray]:
    """The spans around the runs of labels, for `labellings` that are known to cover only a part of each recording."""
    pace = Pace.of(list(labellings.values()), SHORTEST_UNWATCHED_S)
    if len(pace.pauses_s) == 1 and pace.longest_pause_s > SHORTEST_HOLE_S:  # two actions, far apart
        pace = Pace(pace.action_s, np.zeros(0), steps_abut=False)
    parts = {}
    for name, one in labellings.items():
        holes = _between(one.runs(pace.longest_pause_s))
        parts[name] = _watched(one, holes, lengths(one.ends) > 2 * pace.margin_s, pace.margin_s)
    return parts


def _longest_likely_s(pauses_s: np.ndarray, action_s: float) -> float:
    """The longest silence that these pauses make likely. The fewer and the less even they are, the longer it is."""
    count = len(pauses_s)
    if count < SHORT_RUN - 1:
        return np.inf
    periods_s = pauses_s + action_s
    period_s = periods_s.max() * (2 + 12 / count**2)
    if pauses_s.max() > max(2 * action_s, SHORTEST_UNWATCHED_S):  # sparse: a 99% prediction bound, on a log scale
        logs = np.log(periods_s)
        student = np.interp(count - 1, list(STUDENT_99), list(STUDENT_99.values()))
        period_s = max(period_s, np.exp(logs.mean() + student * logs.std(ddof=1) * np.sqrt(1 + 1 / count)))
    return float(max(period_s - action_s, SHORTEST_UNWATCHED_S))


def _count_usual(ordered_s: np.ndarray, action_s: float, shortest_hole_s: float) -> int:
    """How many of the sorted pauses come before a leap in length. They are always the greater part."""
    leaps = np.flatnonzero((ordered_s[1:] > 2 * ordered_s[:-1]) & (ordered_s[1:] > shortest_hole_s)) + 1
    for count in leaps[leaps > len(ordered_s) / 2]:
        if ordered_s[count] > _longest_likely_s(ordered_s[:count], action_s):
            return int(count)
    return len(ordered_s)


def _is_dense(run: Labelling, pace: Pace) -> bool:
    """Whether a run looks like somebody's spell of labelling, and not like one bout of a rare action."""
    if not SHORT_RUN <= len(run.spans) < LONG_RUN:
        return len(run.spans) >= LONG_RUN
    from_the_start = run.extent[0] <= pace.longest_pause_s + SHORTEST_UNWATCHED_S
    lasts = lengths(run.extent) >= min(run.duration_s / 10, SPELL_S)
    return bool(len(set(run.classes)) > 1 or from_the_start or lasts)


def _mostly_dense(runs: list[Labelling], pace: Pace) -> bool:
    """One person's habit holds for a whole table, so a dense run among scattered actions is chance."""
    sizes = np.array([len(run.spans) for run in runs])
    stray = ~np.array([_is_dense(run, pace) for run in runs])
    return bool(stray.sum() <= max(1, len(runs) / 4) and sizes[stray].sum() <= 0.15 * sizes.sum())


def _between(runs: list[Labelling]) -> np.ndarray:
    return np.concatenate([run.extent for run in runs])[1:-1].reshape(-1, 2)


def _judge_holes(runs: list[Labelling], pace: Pace) -> tuple[np.ndarray, np.ndarray]:
    """Which holes between the runs were plainly not watched, and which are in doubt. The rest are breaks."""
    holes_s = lengths(_between(runs))
    runs_s = np.array([lengths(run.extent) for run in runs])
    long = holes_s > (runs_s[:-1] + runs_s[1:]) / 4  # over half as long as the runs beside it
    none = np.zeros_like(long)
    if long.sum() < RECURRING_HOLES:
        return long, none
    # Holes that keep coming are the work's own waits, unless the runs are mere samples between them.
    if np.median(holes_s[long]) < 5 * np.median(runs_s) or not all(_is_dense(run, pace) for run in runs):
        return none, none
    are_samples = min(len(run.spans) for run in runs) >= LONG_RUN and runs_s.min() >= SPELL_S
    return (long, none) if are_samples else (none, long)


def _watched(one: Labelling, holes: np.ndarray, open_ends: np.ndarray, margin_s: float) -> np.ndarray:
    """The recording without these holes, and without each end that is open."""
    outer = np.where(open_ends, one.extent, [0, one.duration_s])
    runs = np.r_[outer[0], holes.ravel(), outer[1]].reshape(-1, 2)
    spans = np.r_[runs + np.array([-margin_s, margin_s]), with_margins(one.spans)]
    return merged(spans.clip(0, one.duration_s))


def with_margins(spans: np.ndarray) -> np.ndarray:
    """The `spans`, with a little time around each that is only a point."""
    return np.asarray(spans + (lengths(spans) == 0)[:, None] * np.array([-POINT_MARGIN_S, POINT_MARGIN_S]))


def seconds_within(spans: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """How much of each of the `spans` lies in `coverage`, which is sorted and merged."""
    if not len(coverage):
        return np.zeros(len(spans))
    totals_s = np.cumsum(lengths(coverage))
    before_s = np.c_[totals_s - lengths(coverage), totals_s]
    return lengths(np.interp(spans, coverage.ravel(), before_s.ravel()))


def without(spans: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """The time in `spans` that is in none of the `removed` spans, sorted and merged."""
    spans = merged(spans)
    removed = merged(removed[lengths(removed) > 0])
    edges = np.unique(np.r_[spans.ravel(), removed.ravel()])
    pieces = np.c_[edges[:-1], edges[1:]]
    middles = pieces.mean(1)
    return merged(pieces[contains(spans, middles) & ~contains(removed, middles) & (lengths(pieces) > 1e-6)])


def contains(coverage: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """Whether each of `times_s` lies in `coverage`, which is sorted and merged. Its edges count."""
    return np.asarray(coverage[:, 0].searchsorted(times_s, "right") > coverage[:, 1].searchsorted(times_s, "left"))
