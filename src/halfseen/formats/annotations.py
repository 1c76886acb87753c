"""Labels or results, with the time that was checked or searched for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from halfseen.core.coverage import (
    NO_SPANS,
    Labelling,
    contains,
    guess_watched,
    labelled_parts,
    seconds_within,
    with_margins,
    without,
)
from halfseen.core.errors import InputError
from halfseen.core.segments import lengths, merged
from halfseen.formats.labels import BACKGROUND, Labels

LABELLED = ("all", "part")
JOINED_WITHIN_S = 0.05  # times are rounded
MOST_LISTED = 8


@dataclass(frozen=True)
class Annotations:
    """Within `coverage`, time without an event is empty. Outside it, nothing is known."""

    events: pd.DataFrame  # video, start, end, label and any other columns; no background rows
    coverage: Mapping[str, np.ndarray]  # by recording: sorted, merged spans x (start, end) in seconds; none for clips
    durations_s: Mapping[str, float] = field(default_factory=dict)  # how far each recording is known to go

    @property
    def is_clips(self) -> bool:
        return "start" not in self.events

    @property
    def covered_s(self) -> float:
        return float(sum(lengths(spans).sum() for spans in self.coverage.values()))

    @property
    def partial(self) -> list[str]:
        """The recordings of which some time is not covered."""
        return [
            name
            for name, spans in sorted(self.coverage.items())
            if lengths(spans).sum() < self.durations_s.get(name, 0) - JOINED_WITHIN_S
        ]

    def covers(self, rows: pd.DataFrame) -> np.ndarray:
        """Whether the middle of each of the `rows` (video, start, end) lies in covered time."""
        middles_s = _spans(rows).mean(1)
        covered = np.zeros(len(rows), bool)
        for name, own in rows.groupby("video").indices.items():
            covered[own] = contains(self.coverage.get(str(name), NO_SPANS), middles_s[own])
        return covered

    def table(self) -> pd.DataFrame:
        """Rows that state the coverage, as the review page's do: the events, and background for the time between."""
        own = self.events.groupby("video").indices
        busy = with_margins(_spans(self.events))
        pauses = [
            {"video": name, "start": start_s, "end": end_s, "label": BACKGROUND}
            for name, spans in self.coverage.items()
            for start_s, end_s in without(spans, busy[own.get(name, [])])
        ]
        return pd.DataFrame([*self.events.to_dict("records"), *pauses], columns=self.events.columns).assign(
            reviewed="yes"
        )

    def summary(self) -> str:
        """What was taken as labelled, in lines to show to the user."""
        lines = [
            f"Taking {self.covered_s:.0f} s of {len(self.coverage)} recording(s) as labelled, with "
            f"{len(self.events)} actions of {self.events.label.nunique()} class(es)."
        ]
        partial = self.partial
        for name in partial[:MOST_LISTED]:
            spans = self.coverage[name]
            parts = ", ".join(f"{start_s:.1f} to {end_s:.1f} s" for start_s, end_s in spans[:MOST_LISTED])
            more = f" and {len(spans) - MOST_LISTED} more parts" if len(spans) > MOST_LISTED else ""
            lines.append(f"  {name}: {parts or 'none'}{more} of {self.durations_s[name]:.1f} s.")
        if len(partial) > MOST_LISTED:
            lines.append(f"  ... and parts of {len(partial) - MOST_LISTED} more recording(s).")
        if partial:
            lines.append("The rest is unknown, not background. If all of it was watched, give --labelled all.")
        return "\n".join(lines)


def annotations_of(
    labels: Labels,
    durations_s: Mapping[str, float] | None,
    labelled: str | None = None,
    results: pd.DataFrame | None = None,
) -> Annotations:
    """The labels' actions, and the time that was checked for them.

    Args:
        labels: As read from a file or table. Point events are still points.
        durations_s: The length of each recording. One that is not here ends with its last label or result.
        labelled: "all" if every recording was watched throughout, "part" if only the time around the labels was.
            None goes by what the file states and the labels plainly show.
        results: The rows that are to be scored, if any. Doubt about time in which few of them lie does not matter.

    Raises:
        InputError: If the labels could mean either, and most of the footage hangs on it.
    """
    check_labelled(labelled)
    if labels.is_clips:
        return Annotations(labels.rows, {})
    ends_s = _ends_s(labels.rows, results, durations_s or {})
    checked: dict[str, list[np.ndarray]] = {}
    labellings = {}
    for video, rows in labels.rows.groupby("video"):
        name = str(video)
        reviewed = is_reviewed(rows)
        if labelled == "all" or (labels.whole and not labelled and not reviewed.any()):
            checked[name] = [np.array([[0, ends_s[name]]])]
            continue
        stated = _stated(rows, reviewed, ends_s[name])
        checked[name] = [stated]
        actions = rows[(rows.label != BACKGROUND) & ~reviewed].dropna(subset=["start", "end"])
        if len(actions) and not _fenced_in(actions, _stated(rows[~reviewed], False, ends_s[name])):
            actions = actions.sort_values(["start", "end", "label"]).drop_duplicates(["start", "end", "label"])
            labellings[name] = Labelling(_spans(actions), actions.label.to_numpy(), ends_s[name])
        else:
            checked[name].append(with_margins(_spans(actions)))

    doubtful_s = 0.0
    doubtful = {}
    if labellings and labelled == "part":
        for name, spans in labelled_parts(labellings).items():
            checked[name].append(spans)
    elif labellings:
        for name, guess in guess_watched(labellings).items():
            doubtful[name] = guess.doubtful
            doubtful_s += (lengths(guess.doubtful) - seconds_within(guess.doubtful, checked[name][0])).sum()
            checked[name].append(guess.watched)
    found = None if results is None else results[results.label != BACKGROUND]
    matters = found is None or Annotations(labels.actions, doubtful).covers(found).sum() > len(found) / 2
    if matters and doubtful_s > sum(ends_s.values()) / 2:
        raise InputError(
            f"{labels.source}: {doubtful_s:.0f} s of {sum(ends_s.values()):.0f} s lie far from any label, and the "
            "labels do not show whether that time was watched. Give --labelled all if it was and holds no action, or "
            "--labelled part if only the time around the labels was"
        )
    coverage = {name: _joined(parts, ends_s[name]) for name, parts in checked.items()}
    return Annotations(labels.actions, coverage, ends_s)


def check_labelled(labelled: str | None) -> None:
    """Refuse a value of `labelled` that is neither None nor one of LABELLED."""
    if labelled is not None and labelled not in LABELLED:
        raise InputError(f"labelled is {labelled!r}; choose 'all' or 'part', or leave it out")


def results_table(events: pd.DataFrame, searched: Mapping[str, float]) -> pd.DataFrame:
    """The `events`, and after them a `background` row for each recording in which nothing was found.

    Args:
        events: The actions that were found.
        searched: The length in seconds of each recording that was searched.
    """
    empty = sorted(set(searched) - set(events.video))
    if not empty:
        return events
    ends_s = [round(float(searched[name]), 3) for name in empty]
    rows = pd.DataFrame({"video": empty, "start": 0.0, "end": ends_s, "label": BACKGROUND})
    if events.empty:
        return rows.reindex(columns=events.columns.union(rows.columns, sort=False))
    whole_numbers = events.select_dtypes("integer").columns.difference(rows.columns)  # blanks would make them floats
    return pd.concat([events.astype(dict.fromkeys(whole_numbers, "Int64")), rows], ignore_index=True)


def _ends_s(rows: pd.DataFrame, results: pd.DataFrame | None, durations_s: Mapping[str, float]) -> dict[str, float]:
    ends_s = {}
    found_ends_s = {} if results is None else results.groupby("video").end.max().dropna().to_dict()
    for name, own in rows.groupby("video"):
        last_s = with_margins(_spans(own.dropna(subset=["start", "end"]))).max(initial=0)
        ends_s[str(name)] = float(durations_s.get(str(name), max(last_s, found_ends_s.get(name, 0))))
    return ends_s


def is_reviewed(rows: pd.DataFrame) -> np.ndarray:
    """Which `rows` are the review page's. They say nothing of the time around them: people review out of order."""
    if "reviewed" not in rows:
        return np.zeros(len(rows), bool)
    return np.asarray(rows.reviewed.astype(str).str.strip().str.lower() == "yes", bool)


def _stated(rows: pd.DataFrame, reviewed: np.ndarray | bool, duration_s: float) -> np.ndarray:
    """The time that rows state was checked. A background row without times is about the whole recording."""
    background = (rows.label == BACKGROUND).to_numpy()
    spans = _spans(rows)
    spans = np.where(background[:, None] & np.isnan(spans), [0, duration_s], spans)
    return merged(with_margins(spans[(background | reviewed) & ~np.isnan(spans).any(1)]))


def _fenced_in(actions: pd.DataFrame, background: np.ndarray) -> bool:
    """Whether background rows fill every pause between the actions: whoever writes those leaves nothing unsaid."""
    if not len(background):
        return False
    blocks = merged(np.r_[with_margins(_spans(actions)), background], JOINED_WITHIN_S)
    return bool((seconds_within(blocks, background) > 0).all())


def _joined(parts: list[np.ndarray], duration_s: float) -> np.ndarray:
    spans = np.concatenate(parts).clip(0, duration_s)
    return merged(spans[lengths(spans) > 0], JOINED_WITHIN_S)


def _spans(rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(rows[["start", "end"]], float)
