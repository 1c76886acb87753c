"""`score`: results against the truth, for either task."""

from dataclasses import replace
from typing import Any

import pandas as pd

from halfseen.core.errors import InputError, Problems, warn
from halfseen.formats.annotations import Annotations, annotations_of, check_labelled
from halfseen.formats.catalogue import Catalogue
from halfseen.formats.discovery import Places
from halfseen.formats.labels import ClassNames, Labels, TableSource, check_one_label_each, read_labels, spelled_as
from halfseen.progress import say
from halfseen.scoring import clips, detection, fitness, steps
from halfseen.scoring.agreement import kappa_over_time
from halfseen.scoring.checked import in_checked_time, without_unchecked_time
from halfseen.scoring.people import warn_if_nobody_is_named, with_people_matched


class Scores(dict[str, Any]):
    """Fractions by name. `found` says what kind of rows were scored, and so which of them mean something."""

    found = fitness.Found.SCORED
    are_steps = False  # whether the truth has one action after another, as the step measures assume


def score(
    truth: TableSource,
    found: TableSource,
    videos: Places = None,
    *,
    subset: str | None = None,
    found_subset: str | None = None,
    labelled: str | None = None,
    fps: float | None = None,
    labels_fps: float | None = None,
    encoding: str | None = None,
    classes: ClassNames | None = None,
) -> Scores:
    """Measure results against the truth.

    Time that the truth did not check is left out. Where it has a `person` column, an action counts only for the right
    one.

    Args:
        truth: The true labels. A path or a DataFrame.
        found: What `predict` gave, or another tool's or coder's labels.
        videos: Their videos. Times are then checked against their lengths, and frames go by their timestamps.
        subset: One split, observation, tier or coder of `truth`.
        found_subset: The same, of `found`.
        labelled: "all" if time without a label was watched and is empty, "part" if it is unknown. By default, what the
            file states and the labels show.
        fps: The frame rate of labels that count frames, where there is no video.
        labels_fps: The rate at which labels count frames, in place of `fps`.
        encoding: That of tables, if it cannot be told.
        classes: The names of the class numbers in per-frame labels.

    Returns:
        Fractions by name. For timed actions: mAP, the F1 scores, frame accuracy and edit score, with each class's
        durations in seconds. For clips: top-1 and top-5. For both: Cohen's kappa.

    Example:
        >>> hs.score("test.csv", "found.csv")["event_f1"]
    """
    context = Catalogue(videos, fps=fps, labels_fps=labels_fps, encoding=encoding, classes=classes).context
    true = read_labels(truth, subset, context=context)
    other = read_labels(found, found_subset, context=replace(context, known={**true.paths, **context.known}))
    predicted = matched(true, other)
    if true.is_clips:
        check_labelled(labelled)
        if unanswered := set(true.videos) - set(predicted.video):
            warn(f"{len(unanswered)} clip(s), such as {min(unanswered)!r}, have no answer, and count as wrong.")
        return Scores(clips.measure(true.actions, predicted))
    fitness.check_one_clock(true, other, unchecked=set(true.videos) - set(context.known))
    if others := set(predicted.video) - set(true.videos):
        warn(
            f"{true.source} does not name {len(others)} recording(s) in the results, such as {min(others)!r}, so "
            "their actions count as false alarms. `predict --only` keeps to the recordings of one table."
        )
    if unsearched := set(true.actions.video) - set(other.videos):
        warn(
            f"{other.source} has no row for {len(unsearched)} recording(s), such as {min(unsearched)!r}, so they may "
            "never have been searched. Their actions count as missed. Where a search found nothing, a `background` "
            "row says so."
        )
    durations_s = {name: length_s for name in true.videos if (length_s := context.durations(name))}
    checked = annotations_of(true, durations_s, labelled, results=other.rows)
    say_what_is_judged(checked, predicted)
    scores = Scores(measure(checked, predicted))
    scores.found = fitness.kind_of(other.actions)
    scores.are_steps = steps.are_steps(checked)
    return scores


def measure(truth: Annotations, found: pd.DataFrame) -> dict[str, Any]:
    """Every score of the timed actions in `found`, within the time that `truth` checked."""
    pair = with_people_matched(truth.events, in_checked_time(truth, found))
    over_time = (without_unchecked_time(truth, detection.with_points_widened(rows)) for rows in pair)
    return detection.measure(*pair) | {"kappa": kappa_over_time(*over_time)} | steps.measure(truth, found)


def say_what_is_judged(truth: Annotations, found: pd.DataFrame) -> None:
    """Tell the user what time the `truth` covers, and what it cannot judge of the actions in `found`."""
    warn_if_nobody_is_named(truth.events, found)
    say(truth.summary())
    if unscored := len(found) - len(in_checked_time(truth, found)):
        say(f"Leaving out {unscored} of {len(found)} found action(s), which lie in unknown time.")


def matched(true: Labels, found: Labels) -> pd.DataFrame:
    """The found rows, spelled as the truth is, once it is clear that the two are about the same thing."""
    if true.is_clips != found.is_clips:
        timed, untimed = (found, true) if true.is_clips else (true, found)
        raise InputError(f"{timed.source} has times and {untimed.source} has none; score like against like")
    if true.actions.empty:
        raise InputError(f"{true.source}: there is no action to score against; label at least one")
    if true.is_clips:
        check_one_label_each(true, problems := Problems())
        problems.raise_any()
    rows = found.actions.fillna({"score": 1.0})  # a row that a person added
    if found.videos and set(found.videos).isdisjoint(true.videos):
        raise InputError(
            f"{true.source} names none of the recordings in the results, such as {min(found.videos)!r}; "
            "score against the labels of those recordings"
        )
    return spelled_as(rows, true.actions.label.unique())
