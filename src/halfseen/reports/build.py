"""`report`: a folder that opens offline, with the footage, a timeline, and a time study or a gallery."""

import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from halfseen.core.atomic import write_text
from halfseen.core.errors import InputError, Problems, warn
from halfseen.formats import spreadsheet
from halfseen.formats.finding import Place, Places
from halfseen.formats.labels import Labels, TableSource, spelled_as
from halfseen.perceive.identity import FOR_CLIPS, FOR_FILMS
from halfseen.perceive.inputs import InputOptions, Inputs, Source
from halfseen.reports import findings, playback
from halfseen.reports.folder import claim
from halfseen.reports.pages import render
from halfseen.reports.plots import COLOURS
from halfseen.reports.shifts import Shift, shifts_of
from halfseen.reports.time_study import Observed, first_step
from halfseen.scoring.score import matched

CANDIDATE_SCORE = 0.04  # no threshold is this low


def report(
    found: TableSource,
    videos: Places = None,
    *,
    output: Place,
    model: Any = None,
    truth: TableSource | None = None,
    private: bool = False,
    cycle_start: str | None = None,
    join: bool = False,
    start: str | datetime | None = None,
    **inputs: Unpack[InputOptions],
) -> Path:
    """Returns the page. With `private`, no pixel of footage is in the folder.

    `model` adds which stream was trusted. `join` takes all recordings as one shift, and `start` says when that began.
    """
    folder, given, problems = Path(output), Inputs(videos, **inputs), Problems()
    labels = given.labels(found, problems)
    true = None if truth is None else given.labels(truth, problems)
    problems.raise_any()
    if model is not None:
        from halfseen.learn.loading import loaded  # PyTorch is slow to import

        model = loaded(model)
    given = model.inputs(given) if model else replace(given, extractor=FOR_CLIPS if labels.is_clips else FOR_FILMS)
    rows = matched(true, labels) if true else labels.actions
    sources = _sources(given, labels, true, join or bool(start), model)
    rows = rows[rows.video.isin([source.given.name for source in sources])]
    if not labels.is_clips:
        rows = _accepted(rows, model)
        first_step([Observed(rows, np.zeros((0, 2)), 0)], cycle_start)  # to refuse a wrong name before the long work
    shifts = [Shift([one], [0.0], None) for one in sources] if labels.is_clips else shifts_of(sources, join, start)

    claim(folder, "report")
    if any(path.resolve().is_relative_to(folder.resolve()) for source in sources for path in source.files):
        raise InputError(f"{folder}: it holds the inputs, which would be lost; choose a new folder")
    shutil.rmtree(folder / "media", ignore_errors=True)  # an earlier report's footage must not outlive --private
    parts = playback.write_media(sources, folder / "media", model, private, labels.is_clips)
    classes = sorted({*rows.label, *(true.actions.label if true else ())})
    series = [playback.shift_series(shift, parts) for shift in shifts]
    if labels.is_clips:
        values, files = findings.of_clips(rows, true and true.rows, {s.name: n for n, s in enumerate(shifts)})
        lanes: list[dict[str, pd.DataFrame]] = [{} for _ in shifts]
    else:
        lanes = [{"found": s.rows(rows), **({"truth": s.rows(true.actions)} if true else {})} for s in shifts]
        unseen = (playback.unseen_spans(confidence) for confidence, _ in series)
        observed = [
            Observed(own["found"], spans, s.duration_s) for own, spans, s in zip(lanes, unseen, shifts, strict=True)
        ]
        values, files = findings.of_actions(shifts, observed, cycle_start, (true.actions, rows) if true else None)
    for stale in {"mistakes", "confusion"} - files.keys():
        (folder / f"{stale}.csv").unlink(missing_ok=True)
    for stem, table in files.items():
        spreadsheet.write(table.round(3), folder / f"{stem}.csv")
    described = [playback.described(*each, parts, classes) for each in zip(shifts, lanes, series, strict=True)]
    data = {"classes": classes, "colours": COLOURS, "shifts": described}
    title, template = ("Clips", "clips.html") if labels.is_clips else ("Time study", "report.html")
    write_text(folder / "index.html", render(template, title=title, data=data, files=files, private=private, **values))
    return folder / "index.html"


def _sources(inputs: Inputs, found: Labels, truth: Labels | None, everything: bool, model: Any) -> list[Source]:
    """Those that either table names. A shift has all of its files, though, even if nothing was found in one."""
    problems = Problems()
    named = replace(
        found, rows=pd.concat([found.rows, truth.rows[~truth.rows.video.isin(found.videos)]]) if truth else found.rows
    )
    for table in filter(None, (found, truth)):
        inputs.check_names(table, problems)
    problems.raise_any()
    only = named if found.is_clips else None
    sources = model.sources(inputs, only) if model else inputs.sources(problems, only)
    problems.raise_any()
    wanted = set(named.videos)
    if everything or found.is_clips or not wanted:
        return sources
    return [s for shift in shifts_of(sources) if wanted & {s.given.name for s in shift.sources} for s in shift.sources]


def _accepted(rows: pd.DataFrame, model: Any) -> pd.DataFrame:
    """A time study of every candidate would be nonsense."""
    if "score" not in rows or not (rows.score < CANDIDATE_SCORE).any():
        return rows
    if not model or not set((rows := spelled_as(rows, model.card.classes)).label) <= set(model.card.classes):
        raise InputError("these results hold every candidate; give their --model, or predict again without --all")
    warn("These results hold every candidate, so the report keeps to those that the model accepts.")
    return model.accepted_rows(rows.sort_values("score", ascending=False))
