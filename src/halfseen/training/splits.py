"""What is held out for validation, for clips and detection alike."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError
from halfseen.core.segments import overlap
from halfseen.formats.annotations import Annotations

FEWEST_TO_HOLD_OUT_WHOLE = 4


@dataclass(frozen=True)
class Part:
    """A labelled part of a recording."""

    video: str
    start_s: float
    end_s: float
    actions: pd.DataFrame  # timed from the start of the recording

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def cut(self, start_s: float, end_s: float) -> "Part":
        inside = overlap(_spans(self.actions), np.array([start_s, end_s])) > 0
        return replace(self, start_s=start_s, end_s=end_s, actions=self.actions[inside])


def parts_of(annotations: Annotations) -> list[Part]:
    """One for each span that was checked."""
    events = annotations.events.sort_values(["start", "end", "label"])
    rows = events.groupby("video").indices
    wholes = {video: Part(video, 0, np.inf, events.iloc[rows.get(video, [])]) for video in annotations.coverage}
    return [wholes[video].cut(*span) for video, spans in sorted(annotations.coverage.items()) for span in spans]


def held_out_groups(
    actions: pd.DataFrame, share: float, groups: Mapping[str, str], rng: np.random.Generator
) -> list[str]:
    """That `share` of the `groups`, which are by recording, but none that would take the last of a class."""
    counts = pd.crosstab(actions.video.map(groups).to_numpy(), actions.label.to_numpy())
    chosen: list[str] = []
    left = counts.sum().to_numpy()
    for row in rng.permutation(len(counts)):
        if len(chosen) < max(1, round(share * len(counts))) and (after := left - counts.to_numpy()[row]).all():
            chosen.append(counts.index[row])
            left = after
    return chosen


def held_out_clips(
    rows: pd.DataFrame, share: float, groups: Mapping[str, str] | None, rng: np.random.Generator
) -> list[str]:
    """Whole `groups`, or else that `share` of each class."""
    if groups and share:
        return sorted(rows.video[rows.video.map(groups).isin(held_out_groups(rows, share, groups, rng))])
    by_class = (rng.permutation(own.video.to_numpy()) for _, own in rows.groupby("label"))
    return sorted(name for names in by_class for name in names[: min(round(share * len(names)), len(names) - 1)])


def split_parts(
    parts: list[Part], share: float, groups: dict[str, str] | None, rng: np.random.Generator, are_steps: bool = False
) -> tuple[list[Part], list[Part]]:
    """Parts to train and to validate on: whole groups or recordings, or with few recordings, the end of each.

    If the actions `are_steps`, a stretch of each stands in for its end, which often holds a closing step.
    """
    if not share:
        return parts, []
    with_actions = {part.video for part in parts if len(part.actions)}
    if groups:
        if len({groups[video] for video in with_actions}) < 2:
            raise InputError("every labelled action is in one group, so none can be held out; use --holdout 0")
        splits = [_by_group(parts, share, groups, rng)]
    else:
        splits = [_stretches(parts, share) if are_steps else _ends(parts, share)]
        if len(with_actions) >= FEWEST_TO_HOLD_OUT_WHOLE:
            splits.insert(0, _by_group(parts, share, {one.video: one.video for one in parts}, rng))
    return next(
        ((train, validation) for train, validation in splits if any(len(one.actions) for one in validation)),
        (parts, []),
    )


def _by_group(
    parts: list[Part], share: float, groups: dict[str, str], rng: np.random.Generator
) -> tuple[list[Part], list[Part]]:
    actions = pd.concat([part.actions for part in parts])
    chosen = held_out_groups(actions, share, groups, rng)
    empty = sorted({groups[part.video] for part in parts} - set(actions.video.map(groups)))
    chosen += list(rng.permutation(empty)[: round(share * len(empty))])
    return [one for one in parts if groups[one.video] not in chosen], [
        one for one in parts if groups[one.video] in chosen
    ]


def _ends(parts: list[Part], share: float) -> tuple[list[Part], list[Part]]:
    halves = [_by_time(part, share) for part in parts]
    return [half[0] for half in halves], [part for half in halves for part in half[1:]]


def _stretches(parts: list[Part], share: float) -> tuple[list[Part], list[Part]]:
    """Hold out the latest run of that `share` of each part's actions that takes the last of no class."""
    left = Counter(label for part in parts for label in part.actions.label)
    train, validation = [], []
    for part in parts:
        count = round(share * len(part.actions))
        runs = (part.actions.iloc[first : first + count] for first in range(len(part.actions) - count, -1, -1))
        run = next((run for run in runs if count and (left - Counter(run.label)).keys() == left.keys()), None)
        if run is None:
            train.append(part)
            continue
        left -= Counter(run.label)
        start_s = run.start.min()
        end_s = run.end.max()
        validation.append(part.cut(start_s, end_s))
        around = [part.cut(part.start_s, start_s), part.cut(end_s, part.end_s)]
        train += [one for one in around if len(one.actions) and one.length_s > 0]
    return train, validation


def _by_time(part: Part, share: float) -> list[Part]:
    """Cut between two actions, and not before every class has come up once."""
    actions = part.actions
    pauses_s = _pauses(_spans(actions))
    classes_seen = (~actions.label.duplicated()).cumsum().to_numpy()
    cuts = np.flatnonzero((pauses_s >= 0) & (classes_seen[:-1] == actions.label.nunique()))
    if not len(cuts):
        return [part]
    cut = cuts[np.abs(cuts + 1 - (1 - share) * len(actions)).argmin()]
    cut_s = actions.start.iloc[cut + 1] - pauses_s[cut] / 2
    return [part.cut(part.start_s, cut_s), part.cut(cut_s, part.end_s)]


def _pauses(spans: np.ndarray) -> np.ndarray:
    """The time before each of the sorted spans, but the first; negative if an earlier one is still going on."""
    return np.asarray(spans[1:, 0] - np.maximum.accumulate(spans[:-1, 1]))


def _spans(rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(rows[["start", "end"]], float)
