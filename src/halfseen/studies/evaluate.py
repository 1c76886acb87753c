"""What the studies measure, for either task."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from halfseen.core.errors import Problems
from halfseen.core.recording import Recording
from halfseen.extraction.inputs import Inputs, Source
from halfseen.formats.annotations import Annotations, annotations_of
from halfseen.formats.labels import BACKGROUND, Labels, TableSource, check_one_label_each, spelled_as
from halfseen.inference.model import AnyModel
from halfseen.scoring import clips, detection
from halfseen.scoring.checked import in_checked_time
from halfseen.scoring.people import warn_if_nobody_is_named, with_people_matched
from halfseen.scoring.significance import mean_map_interval, top1_interval
from halfseen.training.detection import check_lengths


class Run(NamedTuple):
    """One model's results on one test."""

    ranked: pd.DataFrame
    accepted: pd.DataFrame

    @classmethod
    def of(cls, model: AnyModel, recordings: Iterable[Recording]) -> "Run":
        ranked = model.results(iter(recordings), all=True)
        return cls(ranked, model.accepted_rows(ranked))


def read_test(
    model: AnyModel, table: TableSource, inputs: Inputs, subset: str | None = None, labelled: str | None = None
) -> tuple[Annotations, list[Source]]:
    """The truth, in the model's spelling, and its recordings. Those that are damaged are left out of both."""
    problems = Problems()
    inputs = model.inputs(inputs)
    truth = inputs.labels(table, problems, subset)
    if truth.is_clips != (model.card.task == "clips"):
        problems.append(f"{truth.source}: this model is for {model.card.task}, and these labels are not; give such")
        problems.raise_any()
    sources = model.sources(inputs, truth, problems)
    check_truth(truth, sources, problems)
    problems.raise_any()
    truth = truth.of(source.given.name for source in sources)
    return checked(replace(truth, rows=spelled_as(truth.rows, model.card.classes)), sources, labelled), sources


def checked(truth: Labels, sources: list[Source], labelled: str | None) -> Annotations:
    """The `truth` about the `sources`, with the time that was checked. `labelled` is "all", "part" or None."""
    durations_s = {source.given.name: source.given.duration_s for source in sources}
    return annotations_of(truth.of(durations_s), durations_s, labelled)


def check_truth(truth: Labels, sources: list[Source], problems: Problems) -> None:
    if truth.is_clips:
        check_one_label_each(truth, problems)
    else:
        check_lengths(truth, problems)


def summary(truth: Annotations, runs: Sequence[Run]) -> tuple[dict[str, Any], pd.Series]:
    """Means over runs, with the spread and 95% interval of the main one. Then each class's accuracy."""
    if truth.is_clips:
        return _of_clips(truth.events, runs)
    warn_if_nobody_is_named(truth.events, runs[0].ranked[runs[0].ranked.label != BACKGROUND])
    judged = [Run(*(in_checked_time(truth, rows[rows.label != BACKGROUND]) for rows in run)) for run in runs]
    return _of_actions(truth.events, judged)


def _of_clips(truth: pd.DataFrame, runs: Sequence[Run]) -> tuple[dict[str, Any], pd.Series]:
    tables = [clips.ranks(truth, run.ranked) for run in runs]
    ranks = np.array([table["rank"] for table in tables])
    top1 = pd.Series((ranks == 1).mean(1))
    (low, high) = top1_interval((ranks == 1).mean(0))
    scores = {"top1": top1.mean(), "seed_sd": top1.std(), "low": low, "high": high, "top5": (ranks <= 5).mean()}
    return scores, pd.Series((ranks == 1).mean(0)).groupby(tables[0].label.to_numpy()).mean()


def _of_actions(truth: pd.DataFrame, runs: Sequence[Run]) -> tuple[dict[str, Any], pd.Series]:
    """mAP is of every candidate, and F1 of the accepted ones."""
    ranked = [detection.measure(*with_people_matched(truth, run.ranked)) for run in runs]
    accepted = [detection.measure(*with_people_matched(truth, run.accepted)) for run in runs]
    mean_map = pd.Series([run["mean_mAP"] for run in ranked])
    low, high = mean_map_interval(truth, [run.ranked for run in runs])
    scores = {
        **pd.DataFrame(run["mAP"] for run in ranked).mean().add_prefix("mAP@"),
        **{"mean_mAP": mean_map.mean(), "seed_sd": mean_map.std(), "low": low, "high": high},
        **pd.DataFrame(run["boundary_f1"] for run in accepted).mean().add_prefix("boundary_f1@"),
        **pd.DataFrame(accepted)[["event_f1", "smg_f1"]].mean(),
    }
    return scores, pd.concat([pd.DataFrame(run["AP_by_class"]) for run in ranked]).mean()
