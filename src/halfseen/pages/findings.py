"""What a report says under its player: values for the page's template, and the same as tables to download."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from halfseen.analysis import time_study
from halfseen.analysis.shifts import Shift
from halfseen.analysis.time_study import Observed
from halfseen.core.coverage import NO_SPANS
from halfseen.formats.annotations import Annotations
from halfseen.formats.people import UNKNOWN, by_person, several_people, title_of
from halfseen.pages.tables import percent
from halfseen.scoring import clips
from halfseen.scoring.checked import in_checked_time
from halfseen.scoring.mistakes import KINDS, mistakes
from halfseen.scoring.people import with_people_matched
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
    people: Sequence[str],
    cycle_start: str | None,
    judged: tuple[Annotations, pd.DataFrame] | None,
) -> Findings:
    """The time study of what was `observed` in the `shifts`: one for each of the `people`, if there are any.

    `cycle_start` names the first step. `judged` is the truth, and the found rows of its recordings.
    """
    step = cycle_start and time_study.first_step(observed, cycle_start)
    studies = []
    tables = defaultdict(list)
    for person, own in (_each_person(observed, people) if people else {"": observed}).items():
        first_step = step or time_study.first_step(own, None)
        actions = time_study.by_action(own)
        cycles, order = time_study.cycles(own, first_step)
        cycles = _placed(cycles, shifts)
        unusual = cycles[cycles.long | (cycles.skipped != "")]
        studies.append(
            {
                "person": person and title_of(person),
                "actions": actions.to_dict("records"),
                "step": first_step,
                "order": order,
                "cycle": time_study.spread(cycles.length_s.to_numpy(float)),
                "unusual": unusual.head(MOST_LISTED).to_dict("records"),
                "unusual_count": len(unusual),
            }
        )
        for stem, table in {"time-study": actions, "cycles": cycles.drop(columns="shift")}.items():
            tables[stem].append(table.assign(person=person) if people else table)
    every = pd.concat([one.actions.assign(shift=index) for index, one in enumerate(observed)])
    files = {stem: pd.concat([x for x in parts if len(x)] or parts[:1]) for stem, parts in tables.items()}
    files["actions"] = _placed(every, shifts).drop(columns=["shift", "video"])
    values = {"hours": sum(shift.duration_s for shift in shifts) / 3600, "studies": studies, "scores": None}
    if judged:
        wrong = _placed(_mistakes(shifts, *judged), shifts)
        files["mistakes"] = wrong.drop(columns="shift")
        by_kind = {kind: wrong[wrong.kind == kind] for kind in KINDS}
        values["mistakes"] = {
            kind: (len(rows), rows.head(MOST_LISTED).to_dict("records")) for kind, rows in by_kind.items()
        }
        values["scores"] = measure(*judged)
    return values, files


def _each_person(observed: Sequence[Observed], people: Sequence[str]) -> dict[str, Sequence[Observed]]:
    """A shift in which only others act is no part of somebody's time. One in which nobody acts is everybody's."""
    parts = [by_person(one.actions, people) for one in observed]
    return {
        name: [
            one._replace(actions=own.get(name, one.actions))
            if name in own or not own
            else Observed(one.actions[:0], NO_SPANS, 0)
            for one, own in zip(observed, parts, strict=True)
        ]
        for name in (*people, UNKNOWN)
        if any(name in own for own in parts)
    }


def _mistakes(shifts: Sequence[Shift], truth: Annotations, found: pd.DataFrame) -> pd.DataFrame:
    actual, found = with_people_matched(truth.events, in_checked_time(truth, found))
    parts = [mistakes(shift.rows(actual), shift.rows(found)).assign(shift=n) for n, shift in enumerate(shifts)]
    wrong = pd.concat([part for part in parts if len(part)] or parts[:1])
    return wrong if several_people(actual) or several_people(found) else wrong.drop(columns="person")


def _placed(table: pd.DataFrame, shifts: Sequence[Shift]) -> pd.DataFrame:
    names = [shifts[index].name for index in table["shift"]]
    when = [shifts[index].clock(time_s) for index, time_s in zip(table["shift"], table.start, strict=True)]
    return table.assign(recording=names, when=when)[["recording", "when", *table]]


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
