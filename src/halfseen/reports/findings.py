"""What a report says under its player: values for the page's template, and the same as tables to download."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from halfseen.reports import time_study
from halfseen.reports.shifts import Shift
from halfseen.reports.tables import percent
from halfseen.reports.time_study import Observed
from halfseen.scoring import clips
from halfseen.scoring.mistakes import KINDS, mistakes
from halfseen.scoring.score import measure

MOST_LISTED = 200  # rows of one table on the page; its CSV has them all

Findings = tuple[dict[str, Any], dict[str, pd.DataFrame]]


def tables_of(is_clips: bool, has_truth: bool) -> list[str]:
    """The stems of the tables that findings will hold."""
    if is_clips:
        return ["clips", "confusion"] if has_truth else ["clips"]
    return ["time-study", "cycles", "actions", *(["mistakes"] if has_truth else [])]


def of_actions(
    shifts: Sequence[Shift],
    observed: Sequence[Observed],
    cycle_start: str | None,
    judged: tuple[pd.DataFrame, pd.DataFrame] | None,
) -> Findings:
    """`judged` is the true and the found rows."""

    def placed(table: pd.DataFrame) -> pd.DataFrame:
        names = [shifts[index].name for index in table["shift"]]
        when = [shifts[index].clock(time_s) for index, time_s in zip(table["shift"], table.start, strict=True)]
        return table.assign(recording=names, when=when)[["recording", "when", *table]]

    step, actions = time_study.first_step(observed, cycle_start), time_study.by_action(observed)
    cycles, order = time_study.cycles(observed, step)
    cycles = placed(cycles)
    unusual = cycles[cycles.long | (cycles.skipped != "")]
    values = {
        "hours": sum(shift.duration_s for shift in shifts) / 3600,
        "actions": actions.to_dict("records"),
        **{"step": step, "order": order, "cycle": time_study.spread(cycles.length_s.to_numpy(float))},
        **{"unusual": unusual.head(MOST_LISTED).to_dict("records"), "unusual_count": len(unusual), "scores": None},
    }
    every = pd.concat([one.actions.assign(shift=index) for index, one in enumerate(observed)])
    files = {
        "time-study": actions,
        "cycles": cycles.drop(columns="shift"),
        "actions": placed(every).drop(columns=["shift", "video"]),
    }
    if judged:
        own = (
            mistakes(s.rows(judged[0]), one.actions).assign(shift=n)
            for n, (s, one) in enumerate(zip(shifts, observed, strict=True))
        )
        wrong = placed(pd.concat(own))
        files["mistakes"] = wrong.drop(columns="shift")
        by_kind = {kind: wrong[wrong.kind == kind] for kind in KINDS}
        values["mistakes"] = {
            kind: (len(rows), rows.head(MOST_LISTED).to_dict("records")) for kind, rows in by_kind.items()
        }
        values["scores"] = measure(*judged)
    return values, files


def of_clips(found: pd.DataFrame, truth: pd.DataFrame | None, numbers: Mapping[str, int]) -> Findings:
    """A gallery for each true class, or without the truth each found one. Mistakes come first, then the least sure."""
    found = found if "score" in found else found.assign(score=1.0)
    best = found.sort_values(["score", "label"], ascending=[False, True]).drop_duplicates("video")
    table = best[["video", "label", "score"]].rename(columns={"label": "answer"})
    table = (
        table.assign(label=table.answer)
        if truth is None
        else clips.ranks(truth, found).drop(columns="rank").merge(table, "left")
    )
    table = table[table.video.isin(list(numbers))].assign(right=lambda rows: rows.label == rows.answer)
    table = table.sort_values(["right", "score", "video"])[["video", "label", "answer", "score", "right"]]
    groups = sorted(table.assign(number=table.video.map(numbers)).groupby("label"), key=lambda own: own[1].right.mean())
    values: dict[str, Any] = {
        "galleries": {
            name: (len(own), own.right.sum(), own.head(MOST_LISTED).to_dict("records")) for name, own in groups
        }
    }
    values["scores"] = scores = None if truth is None else clips.measure(truth, found)
    if not scores:
        return values, {"clips": table[["video", "label", "score"]]}
    confusion = pd.DataFrame(scores["confusion"]).T
    files = {"clips": table, "confusion": confusion.rename_axis("true class").reset_index(allow_duplicates=True)}
    shown = confusion.replace(0, "")
    shown.insert(0, "Top-1", percent(pd.Series(scores["top1_by_class"])), allow_duplicates=True)
    return values | {"confusion": shown.rename_axis("True class").reset_index(allow_duplicates=True)}, files
