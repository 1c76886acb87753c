"""`stress`: a model's accuracy as more and more is hidden."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from halfseen.core.errors import HalfseenWarning, InputError
from halfseen.core.lists import listed
from halfseen.core.recording import Recording
from halfseen.extraction.inputs import InputOptions, Inputs, Source
from halfseen.extraction.occluders import Occlusion
from halfseen.extraction.recordings import run_jobs
from halfseen.formats.discovery import Place, Places
from halfseen.formats.labels import TableSource
from halfseen.formats.outputs import files_of
from halfseen.hardware import Hardware
from halfseen.inference.loading import loaded
from halfseen.inference.model import AnyModel
from halfseen.pages.plots import plot_stress
from halfseen.pages.study_page import study_output, write_study
from halfseen.pages.tables import percent, stress_table
from halfseen.progress import say, tracked
from halfseen.scoring.clips import ranks
from halfseen.studies.corruptions import KINDS, Kind
from halfseen.studies.evaluate import Run, read_test, summary

FIRST_BOX_SEED = 1000  # clear of the seeds that training's occluders use
MEASURES = ("mean_mAP", "top1", "low", "high", "event_f1", "top5")
SEEN_UNDER = (0.95, 0.8, 0.7)  # the ROC-GCN paper's table 6


def stress(
    model: AnyModel | Place,
    labels: TableSource,
    videos: Places = None,
    *,
    kinds: str | Sequence[str] | None = None,
    seed: int = 0,
    subset: str | None = None,
    labelled: str | None = None,
    output: Place | None = None,
    overwrite: bool = False,
    **inputs: Unpack[InputOptions],
) -> pd.DataFrame:
    """Measure how a model's accuracy falls as more is hidden from it.

    Args:
        model: A model, or its folder.
        labels: The truth of the test recordings. A path or a DataFrame.
        videos: Videos, or folders of them. They may be left out if `inputs` has other streams.
        kinds: A list, or names between commas, such as "box,pose-lost". By default, all that these inputs allow.
        seed: The same seed hides the same things.
        subset: One split, observation, tier or coder of `labels`.
        labelled: "all" if time without a label was watched and is empty, "part" if it is unknown. By default, what the
            file states and the labels show.
        output: A folder for the table, its plot and a page.
        overwrite: Replace files in `output` that `stress` did not write, or that were changed since.
        inputs: Other streams and how to read them: see `InputOptions`.

    Returns:
        A row for each kind and level, with mAP or top-1 and its 95% interval.
    """
    given = Inputs(videos, **inputs)
    target = None if output is None else study_output(output, "stress", overwrite, [labels, files_of(given)])
    model = loaded(model)
    truth, sources = read_test(model, labels, given, subset, labelled)
    if not truth.is_clips:
        say(truth.summary())
    chosen = _kinds(kinds, sources)
    clear = list(model.recordings(sources))
    clean = Run.of(model, clear)
    rows = []
    conditions = [(name, kind, level) for name, kind in chosen.items() for level in kind.levels]
    for name, kind, level in tracked("Hiding and scoring", conditions, len(conditions)):
        with warnings.catch_warnings(action="ignore", category=HalfseenWarning):  # it is meant to see little
            run = Run.of(model, corrupted(model, sources, clear, kind, level, seed)) if level else clean
        scores, _ = summary(truth, [run])
        rows.append({"kind": name, "level": level, **{key: scores[key] for key in MEASURES if key in scores}})
    results = pd.DataFrame(rows).round(4)
    if target:
        tables = {"Accuracy by how much is hidden": stress_table(results)}
        if truth.is_clips and "pose" in model.card.streams:
            tables["By how much of the skeleton was really missing"] = by_missing(truth.events, clear, {"Top-1": clean})
        write_study(target, tables, {"stress": results}, {"stress": plot_stress(results)})
    return results


def corrupted(
    model: AnyModel, sources: list[Source], clear: list[Recording], kind: Kind, level: float, seed: int
) -> Iterator[Recording]:
    """The recordings, watched again with a box in the picture if the kind has one, and then corrupted."""
    rng = np.random.default_rng(seed)
    seen: Iterable[Recording] = clear
    if boxed := set(kind.boxed) & set(model.card.streams):
        occlusion = Occlusion(FIRST_BOX_SEED + seed, level, kind.whole_picture)
        by_name = {source.given.name: source for source in sources}
        jobs = []
        for recording in clear:
            source = by_name[recording.name]
            if "pose" not in kind.boxed and recording.poses:  # as if another sensor gave them
                source = source.with_poses(recording.poses)
            job = model.needs.job(source)
            assert job, f"{boxed} must come from the video"
            jobs.append(replace(job, occlusion=occlusion, clear_poses=recording.poses))
        seen = run_jobs(jobs, model.needs, f"Watching copies with {level:.0%} hidden", Hardware(model.device))
    return (kind.corrupt(recording, level, rng) for recording in seen)


def by_missing(truth: pd.DataFrame, clear: list[Recording], runs: dict[str, Run]) -> pd.DataFrame:
    """Top-1 of the clips in which the best-seen person lacks joints, with nothing hidden by us."""
    seen = pd.Series({one.name: (one.poses.confidence > 0).mean((0, 2)).max() if one.poses else 0 for one in clear})
    right = {name: ranks(truth, run.ranked).set_index("video")["rank"] == 1 for name, run in runs.items()}
    subsets = {"All": seen >= 0, "Some missing": seen < 1, **{f"Under {x:.0%} seen": seen < x for x in SEEN_UNDER}}
    table = pd.DataFrame(
        {
            "Clips": title,
            "Count": chosen.sum(),
            **{name: hits[seen.index[chosen]].mean() for name, hits in right.items()},
        }
        for title, chosen in subsets.items()
    )
    return table.assign(**{name: percent(table[name]) for name in runs})


def _kinds(wanted: str | Sequence[str] | None, sources: list[Source]) -> dict[str, Kind]:
    available = set.intersection(*(source.modalities for source in sources))
    if all(source.is_video_alone for source in sources):
        available.add("video")
    possible = {name: kind for name, kind in KINDS.items() if kind.needs in available}
    if wanted is None:
        if "video" not in available:
            say("The kinds that draw a box are left out: they need every stream to be made from the videos.")
        return possible
    names = listed(wanted)
    if impossible := [name for name in names if name not in possible]:
        raise InputError(f"the kind {impossible[0]!r} cannot be run on these inputs; choose from {', '.join(possible)}")
    return {name: possible[name] for name in names}
