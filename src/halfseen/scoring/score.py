"""`score`: results against the truth, for either task."""

from dataclasses import replace
from typing import Any

import pandas as pd

from halfseen.core.errors import InputError, Problems, warn
from halfseen.formats.catalogue import Catalogue
from halfseen.formats.discovery import Places
from halfseen.formats.labels import ClassNames, Labels, TableSource, check_one_label_each, read_labels, spelled_as
from halfseen.scoring import clips, detection, fitness
from halfseen.scoring.agreement import kappa_over_time


class Scores(dict[str, Any]):
    """Fractions by name. `found` says what kind of rows were scored, and so which of them mean something."""

    found = fitness.Found.SCORED


def score(
    truth: TableSource,
    found: TableSource,
    videos: Places = None,
    *,
    subset: str | None = None,
    found_subset: str | None = None,
    fps: float | None = None,
    labels_fps: float | None = None,
    encoding: str | None = None,
    classes: ClassNames | None = None,
) -> Scores:
    """Fractions: mAP and F1 scores for timed actions, top-1 and top-5 for clips, and Cohen's kappa for both.

    `found` is measured against `truth`. `subset` keeps to one split, observation, tier or coder of the truth, and
    `found_subset` to one of the other. With `videos`, times are checked against their lengths, and frames go by their
    timestamps. Otherwise frames go by `fps`, and in any case by `labels_fps`. `encoding` is that of text files, and
    `classes` names the class numbers of labels for each frame.
    """
    context = Catalogue(videos, fps=fps, labels_fps=labels_fps, encoding=encoding, classes=classes).context
    true = read_labels(truth, subset, context=context)
    other = read_labels(found, found_subset, context=replace(context, known={**true.paths, **context.known}))
    predicted = matched(true, other)
    scores = Scores(measure(true.actions, predicted))
    if true.is_clips:
        if unanswered := set(true.videos) - set(predicted.video):
            warn(f"{len(unanswered)} clip(s), such as {min(unanswered)!r}, have no answer, and count as wrong.")
    else:
        fitness.check_one_clock(true, other, unchecked=set(true.videos) - set(context.known))
        scores.found = fitness.kind_of(other.actions)
    return scores


def measure(truth: pd.DataFrame, found: pd.DataFrame) -> dict[str, Any]:
    if "start" not in truth:
        return clips.measure(truth, found)
    return detection.measure(truth, found) | {
        "kappa": kappa_over_time(*map(detection.with_points_widened, (truth, found)))
    }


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
    judged = rows.video.isin(true.videos)
    if len(others := rows.video[~judged].unique()):
        if not judged.any():
            raise InputError(
                f"{true.source} names none of the recordings in the results, such as {others[0]!r}; "
                "score against the labels of those recordings"
            )
        if not true.is_clips:
            warn(
                f"{true.source} does not name {len(others)} recording(s) in the results, such as {others[0]!r}, so "
                "their actions count as false alarms. `predict --only` keeps to the recordings of one table."
            )
    return spelled_as(rows, true.actions.label.unique())
