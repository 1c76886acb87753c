"""`report`: a folder that opens offline, with the footage, a timeline, and a time study or a gallery."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from halfseen.analysis.shifts import Shift, shifts_of
from halfseen.analysis.time_study import Observed, first_step
from halfseen.core.coverage import without
from halfseen.core.errors import InputError, Problems, warn
from halfseen.extraction.inputs import InputOptions, Inputs, Source
from halfseen.formats.annotations import Annotations, annotations_of, check_labelled, is_reviewed
from halfseen.formats.discovery import Place, Places
from halfseen.formats.labels import Labels, TableSource, spelled_as
from halfseen.formats.model_card import model_files
from halfseen.formats.people import lanes_of, several_people
from halfseen.pages import findings, playback
from halfseen.pages.folder import PAGE, Draft, drafted, report_output
from halfseen.pages.playback import Series
from halfseen.pages.regions import as_predicted
from halfseen.progress import say
from halfseen.scoring.score import matched, say_what_is_judged

CANDIDATE_SCORE = 0.04  # no threshold is this low


def report(
    found: TableSource,
    videos: Places = None,
    *,
    output: Place,
    model: Any = None,
    truth: TableSource | None = None,
    labelled: str | None = None,
    private: bool = False,
    cycle_start: str | None = None,
    join: bool = False,
    start: str | datetime | None = None,
    overwrite: bool = False,
    **inputs: Unpack[InputOptions],
) -> Path:
    """Write a page that opens offline, with the footage and a time study or, for clips, a gallery.

    Args:
        found: Results or labels. A path or a DataFrame.
        videos: Videos, or folders of them. They may be left out if `inputs` has other streams.
        output: The folder to write. It gets only the part of the picture that was analysed.
        model: The model that gave `found`, or its folder. It adds which stream was trusted.
        truth: Labels to score `found` against. They add the mistakes.
        labelled: "all" if time without a label was watched and is empty, "part" if it is unknown. It is about `truth`,
            and a `found` that holds labels and not results.
        private: Show skeletons only, and copy no footage.
        cycle_start: The class with which a cycle begins. By default, it is worked out.
        join: Take all of the recordings as one shift, in order of name.
        start: When that one shift began, such as "2026-03-02T06:00".
        overwrite: Replace files in `output` that `report` did not write, or that were changed since.
        inputs: Other streams and how to read them: see `InputOptions`.

    Returns:
        The page.

    Example:
        >>> hs.report("found.csv", "videos/", output="report")
    """
    check_labelled(labelled)
    given = as_predicted(Inputs(videos, **inputs), found)
    problems = Problems()
    read = [found, truth, model_files(model)]
    labels = given.labels(found, problems)
    true = None if truth is None else given.labels(truth, problems)
    problems.raise_any()
    if model is not None:
        from halfseen.inference.loading import loaded  # PyTorch is slow to import

        model = loaded(model)
    given = model.inputs(given) if model else given
    rows = matched(true, labels) if true else labels.actions
    sources = _sources(given, labels, true, model)
    target = report_output(output, sources, findings.tables_of(labels.is_clips, true is not None), overwrite, read)
    if labels.is_clips:
        with drafted(target, sources, private) as draft:
            _gallery(draft, _own(rows, sources), true)
        return target.path / PAGE
    shifts = shifts_of(sources, join, start)
    if not (join or start) and (named := {*labels.videos, *(true.videos if true else ())}):
        # A shift has all of its files, even one that neither table names.
        shifts = [shift for shift in shifts if named & {source.given.name for source in shift.sources}]
    sources = [source for shift in shifts for source in shift.sources]
    rows = _accepted(_own(rows, sources), model)
    first_step([Observed(rows, np.zeros((0, 2)), 0)], cycle_start)  # to refuse a wrong name before the long work
    durations_s = {source.given.name: source.given.duration_s for source in sources}
    searched = replace(_searched(labels, durations_s, labelled), events=rows)
    checked = annotations_of(true.of(durations_s), durations_s, labelled, results=rows) if true else None
    if checked:
        say_what_is_judged(checked, _judged(searched, checked))
    with drafted(target, sources, private) as draft:
        _time_study(draft, shifts, searched, checked, model, cycle_start)
    return target.path / PAGE


def _searched(found: Labels, durations_s: dict[str, float], labelled: str | None) -> Annotations:
    """Results cover all of each recording that they name, and labels what was watched."""
    if not found.videos:  # a table without rows can only be about the recordings that come with it
        return Annotations(found.actions, {name: np.array([[0, end_s]]) for name, end_s in durations_s.items()})
    if unnamed := set(durations_s) - set(found.videos):
        warn(
            f"{found.source} has no row for {len(unnamed)} recording(s), such as {min(unnamed)!r}, so their time is "
            "not counted as idle. Where a search found nothing, a `background` row says so."
        )
    are_results = "score" in found.rows and not is_reviewed(found.rows).any()
    searched = annotations_of(found.of(durations_s), durations_s, "all" if are_results else labelled)
    if searched.partial:
        say(f"{found.source}: {searched.summary()}")
    return searched


def _judged(found: Annotations, truth: Annotations) -> pd.DataFrame:
    return found.events[found.events.video.isin(list(truth.coverage))]


def _own(rows: pd.DataFrame, sources: list[Source]) -> pd.DataFrame:
    return rows[rows.video.isin([source.given.name for source in sources])]


def _gallery(draft: Draft, rows: pd.DataFrame, true: Labels | None) -> None:
    clips = [Shift([source], [0.0], None) for source in draft.sources]
    parts = draft.write_media()
    classes = _classes(rows, true.actions if true else rows)
    said = findings.of_clips(rows, true and true.rows, {clip.name: number for number, clip in enumerate(clips)})
    described = [playback.described(clip, {}, Series.of(clip, parts), parts, classes) for clip in clips]
    draft.write_page("clips.html", "Clips", said, classes, described)


def _time_study(
    draft: Draft,
    shifts: list[Shift],
    found: Annotations,
    truth: Annotations | None,
    model: Any,
    cycle_start: str | None,
) -> None:
    parts = draft.write_media(model, found.events)
    tables = {"Found": found, **({"True": truth} if truth else {})}
    classes = _classes(*(table.events for table in tables.values()))
    people = {title: several_people(table.events) for title, table in tables.items()}
    observed = []
    described = []
    for shift in shifts:
        series = Series.of(shift, parts)
        rows = {title: shift.rows(table.events) for title, table in tables.items()}
        observed.append(Observed(rows["Found"], series.unseen_spans, shift.duration_s, shift.uncovered(found)))
        lanes: dict[str, pd.DataFrame] = {}
        covered = {}
        for title, table in tables.items():
            lanes |= lanes_of(title, rows[title], people[title])
            if len(unknown := shift.uncovered(table)):
                covered[f"{title}: the time that was checked"] = without(np.array([[0, shift.duration_s]]), unknown)
        described.append(playback.described(shift, lanes, series, parts, classes, covered))
    judged = (truth, _judged(found, truth)) if truth else None
    said = findings.of_actions(shifts, observed, people["Found"], cycle_start, judged)
    draft.write_page("report.html", "Time study", said, classes, described)


def _classes(*tables: pd.DataFrame) -> list[str]:
    return sorted({label for table in tables for label in table.label})


def _sources(inputs: Inputs, found: Labels, truth: Labels | None, model: Any) -> list[Source]:
    """Every video, or the clips that either table names."""
    problems = Problems()
    only = None
    for table in filter(None, (found, truth)):
        inputs.check_names(table, problems)
    problems.raise_any()
    if found.is_clips:
        only = replace(found, rows=pd.concat([found.rows, truth.rows])) if truth else found
    sources = model.sources(inputs, only) if model else inputs.sources(problems, only)
    problems.raise_any()
    return sources


def _accepted(rows: pd.DataFrame, model: Any) -> pd.DataFrame:
    """A time study of every candidate would be nonsense."""
    if "score" not in rows or not (rows.score < CANDIDATE_SCORE).any():
        return rows
    if not model or not set((rows := spelled_as(rows, model.card.classes)).label) <= set(model.card.classes):
        raise InputError("these results hold every candidate; give their --model, or predict again without --all")
    warn("These results hold every candidate, so the report keeps to those that the model accepts.")
    return model.accepted_rows(rows.sort_values("score", ascending=False))
