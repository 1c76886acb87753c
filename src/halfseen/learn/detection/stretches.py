"""Which stretches of footage count as labelled, and which of those are held out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError, Problems
from halfseen.core.segments import lengths, merged, overlap
from halfseen.formats.labels import BACKGROUND, Labels
from halfseen.learn.request import held_out_groups
from halfseen.perceive.inputs import Source

END_SLACK_S = 0.5  # times are rounded, and features stop a window short of their video
LEAST_UNKNOWN_S, JOINED_WITHIN_S = 3.0, 0.05
FEWEST_TO_HOLD_OUT_WHOLE = 4


@dataclass(frozen=True)
class Stretch:
    video: str
    start_s: float
    end_s: float
    actions: pd.DataFrame  # timed from the start of the recording

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def part(self, start_s: float, end_s: float) -> "Stretch":
        inside = overlap(_spans(self.actions), np.array([start_s, end_s])) > 0
        return replace(self, start_s=start_s, end_s=end_s, actions=self.actions[inside])


def check_times(labels: Labels, sources: list[Source], problems: Problems) -> None:
    rows, durations_s = labels.rows, {source.given.name: source.given.duration_s for source in sources}
    limits_s = rows.video.map(durations_s).astype(float)
    for row in rows[(rows.end > limits_s + END_SLACK_S) | (rows.start >= limits_s)].itertuples():
        problems.append(
            f"{labels.place(row.Index)} ({row.video}): {row.start:g} to {row.end:g} s runs past the recording's end "
            f"at {durations_s[row.video]:.1f} s; correct the times, which are in seconds, or the input's rate"
        )
    has_length = (rows.end > rows.start).groupby(rows.label).transform("any")
    for row in rows[(rows.end == rows.start) & (has_length | (rows.label == BACKGROUND))].itertuples():
        problems.append(
            f"{labels.place(row.Index)} ({row.video}): it starts and ends at {row.end:g} s, but {row.label!r} is not "
            "always a point event; give it a length"
        )
    if labels.actions.empty:
        problems.append(f"{labels.source}: no action is labelled; add at least one")


def labelled_stretches(labels: Labels, durations_s: dict[str, float], whole: bool) -> list[Stretch]:
    """Unless recordings count as `whole`, a long stretch before the first label or after the last is left out.

    A `reviewed` row says nothing of the time around it, since people review out of order.
    """
    reviewed = labels.rows.get("reviewed", pd.Series("", labels.rows.index)) == "yes"
    in_order = labels.actions[~reviewed[labels.actions.index]].sort_values("start")
    busy = {video: _spans(rows) for video, rows in in_order.groupby("video")}
    gaps_s = np.concatenate([[], *(_pauses(spans).clip(0) for spans in busy.values())])
    if not len(gaps_s):  # nothing shows how long people pause, so go by how long they act
        gaps_s = np.array([max(4 * lengths(_spans(labels.actions)).max(), 10)])
    long_s, margin_s = max(1.5 * np.quantile(gaps_s, 0.95), LEAST_UNKNOWN_S), np.median(gaps_s) / 2
    stretches = []
    for video, rows in labels.rows.groupby("video"):
        duration_s, empty = durations_s[video], rows.label == BACKGROUND
        known = [*_spans(rows[empty | reviewed[rows.index]].fillna({"start": 0, "end": duration_s}))]
        if whole and not reviewed[rows.index].any():
            known.append((0, duration_s))
        elif video in busy:
            first_s, last_s = busy[video].min(), busy[video].max()
            start_s = first_s - margin_s if first_s > long_s else 0
            known.append((start_s, last_s + margin_s if duration_s - last_s > long_s else duration_s))
        everything = Stretch(video, 0, duration_s, rows[~empty].sort_values(["start", "end", "label"]))
        stretches += [everything.part(*span) for span in merged(np.array(known).clip(0, duration_s), JOINED_WITHIN_S)]
    return stretches


def held_out(
    stretches: list[Stretch], share: float, groups: dict[str, str] | None, rng: np.random.Generator
) -> tuple[list[Stretch], list[Stretch]]:
    """Stretches to learn from and to check on: whole groups or recordings, or with few recordings, the end of each."""
    if not share:
        return stretches, []
    with_actions = {stretch.video for stretch in stretches if len(stretch.actions)}
    if groups:
        if len({groups[video] for video in with_actions}) < 2:
            raise InputError("every labelled action is in one group, so none can be held out; use --holdout 0")
        splits = [_by_group(stretches, share, groups, rng)]
    else:
        halves = [_by_time(stretch, share) for stretch in stretches]
        splits = [([half[0] for half in halves], [part for half in halves for part in half[1:]])]
        if len(with_actions) >= FEWEST_TO_HOLD_OUT_WHOLE:
            splits.insert(0, _by_group(stretches, share, {s.video: s.video for s in stretches}, rng))
    return next(((kept, held) for kept, held in splits if any(len(s.actions) for s in held)), (stretches, []))


def _by_group(
    stretches: list[Stretch], share: float, groups: dict[str, str], rng: np.random.Generator
) -> tuple[list[Stretch], list[Stretch]]:
    actions = pd.concat([stretch.actions for stretch in stretches])
    chosen = held_out_groups(actions, share, groups, rng)
    empty = sorted({groups[stretch.video] for stretch in stretches} - set(actions.video.map(groups)))
    chosen += list(rng.permutation(empty)[: round(share * len(empty))])
    return [s for s in stretches if groups[s.video] not in chosen], [s for s in stretches if groups[s.video] in chosen]


def _by_time(stretch: Stretch, share: float) -> list[Stretch]:
    """Cut between two actions, and not before every class has come up once."""
    actions = stretch.actions
    pauses_s = _pauses(_spans(actions))
    classes_seen = (~actions.label.duplicated()).cumsum().to_numpy()
    cuts = np.flatnonzero((pauses_s >= 0) & (classes_seen[:-1] == actions.label.nunique()))
    if not len(cuts):
        return [stretch]
    cut = cuts[np.abs(cuts + 1 - (1 - share) * len(actions)).argmin()]
    cut_s = actions.start.iloc[cut + 1] - pauses_s[cut] / 2
    return [stretch.part(stretch.start_s, cut_s), stretch.part(cut_s, stretch.end_s)]


def _pauses(spans: np.ndarray) -> np.ndarray:
    """The time before each of the sorted spans, but the first; negative if an earlier one is still going on."""
    return np.asarray(spans[1:, 0] - np.maximum.accumulate(spans[:-1, 1]))


def _spans(rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(rows[["start", "end"]], float)
