"""`stress`: a model's accuracy as more and more is hidden."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError, Problems
from halfseen.core.lists import listed
from halfseen.core.recording import Recording
from halfseen.formats import spreadsheet
from halfseen.formats.labels import TableSource, read_labels
from halfseen.learn.model import Model, load
from halfseen.learn.stretches import check_times
from halfseen.perceive.inputs import Inputs, Place, Places, Source
from halfseen.perceive.occluders import Occlusion
from halfseen.perceive.recordings import Film, look_at, recordings
from halfseen.progress import progress, say
from halfseen.report.plots import plot_stress, save_figure
from halfseen.scoring.detection import measure, spelled_as
from halfseen.scoring.significance import mean_map_interval
from halfseen.studies.damage import KINDS, Kind

FIRST_BOX_SEED = 1000  # clear of the seeds that training's occluders use


def stress(
    model: Model | Place,
    labels: TableSource,
    videos: Places = None,
    *,
    pose: Places = None,
    features: Places = None,
    features_rate: float | None = None,
    region: str | Sequence[float] | None = None,
    kinds: str | Sequence[str] | None = None,
    seed: int = 0,
    output: Place | None = None,
) -> pd.DataFrame:
    """mAP with a 95% interval, and event F1, at each level of each kind. `output` gets the table and its plot."""
    model, problems = model if isinstance(model, Model) else load(model), Problems()
    table = read_labels(labels, problems=problems)
    sources = model.sources(Inputs(videos, pose, features, features_rate, region), table, problems)
    check_times(table, sources, problems)
    problems.raise_any()
    chosen, truth = _kinds(kinds, sources), spelled_as(table.actions, model.card.classes)
    clear = list(recordings(sources, model.card.streams))
    boxed = _boxed(chosen, sources, clear, model.card.streams, seed)

    def measured(takes: list[Recording]) -> dict[str, float]:
        found = pd.concat([model.find(take, all=True) for take in takes])
        low, high = mean_map_interval(truth, [found])
        event_f1 = measure(truth, model.accepted_rows(found))["event_f1"]
        return {"mean_mAP": measure(truth, found)["mean_mAP"], "low": low, "high": high, "event_f1": event_f1}

    rows, undamaged = [], measured(clear)
    with progress("Scoring", sum(len(kind.levels) for kind in chosen.values())) as advance:
        for name, kind in chosen.items():
            for level in kind.levels:
                rng = np.random.default_rng(seed)
                takes = [kind.damage(take, level, rng) for take in boxed.get((name, level), clear)]
                rows.append({"kind": name, "level": level, **(measured(takes) if level else undamaged)})
                advance(1)
    results = pd.DataFrame(rows).round(4)
    if output is not None:
        spreadsheet.write(results, Path(output, "stress.csv"))
        save_figure(plot_stress(results), Path(output, "stress.png"))
    return results


def _kinds(wanted: str | Sequence[str] | None, sources: list[Source]) -> dict[str, Kind]:
    available = set.intersection(*(source.streams for source in sources))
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


def _boxed(
    kinds: dict[str, Kind], sources: list[Source], clear: list[Recording], streams: Sequence[str], seed: int
) -> dict[tuple[str, float], list[Recording]]:
    """For each kind and level that draws a box, the recordings as seen with that box in the picture."""
    jobs = []
    for name, kind in kinds.items():
        for level in kind.levels[1:]:
            occlusion = Occlusion(FIRST_BOX_SEED + seed, level, kind.whole_picture)
            for source, recording in zip(sources, clear, strict=True):
                if film := Film.of(source, set(kind.boxed) & set(streams)):
                    jobs.append(
                        (name, level, recording, replace(film, occlusion=occlusion, clear_poses=recording.poses))
                    )
    boxed: dict[tuple[str, float], list[Recording]] = {}
    seen = look_at([film for *_, film in jobs], "Watching occluded copies")
    for (name, level, recording, _), (poses, features) in zip(jobs, seen, strict=True):
        poses_seen = poses if "pose" in kinds[name].boxed else recording.poses
        boxed.setdefault((name, level), []).append(replace(recording, features=features, poses=poses_seen))
    return boxed
