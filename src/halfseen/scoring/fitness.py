"""Whether a file of results is fit to be scored, and by which measures."""

from collections.abc import Collection
from enum import StrEnum

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.core.segments import tiou
from halfseen.formats.labels import Labels
from halfseen.scoring.detection import EVENT_TIOU, with_points_widened

REPEATED_SHARE = 0.1  # of rows, from which they are candidates
UNLIKELY_SHARE = 0.25  # likewise, of rows that score under UNLIKELY_SCORE
UNLIKELY_SCORE = 0.05
LEAST_UNIT_RATIO = 20  # frames are about 24 times seconds or more
LEAST_CLOCK_GAP_S = 3600


class Found(StrEnum):
    CANDIDATES = "candidates"  # a ranking with repeats and long shots: for mAP, and not for F1
    ACCEPTED = "accepted"  # ours, cut at the model's threshold: for F1, and not for mAP
    UNSCORED = "unscored"  # a person's: for F1, and not for mAP
    SCORED = "scored"  # another tool's, which may be either


def kind_of(found: pd.DataFrame) -> Found:
    """What the `found` actions are, as far as their rows show."""
    if "score" not in found:
        return Found.UNSCORED
    if (found.score < UNLIKELY_SCORE).mean() >= UNLIKELY_SHARE or _repeated_share(found) >= REPEATED_SHARE:
        return Found.CANDIDATES
    return Found.ACCEPTED if "visible" in found else Found.SCORED


def _repeated_share(found: pd.DataFrame) -> float:
    """Of the rows, those that are much the same span as the one before, of one class and person."""
    rows = with_points_widened(found).sort_values(["start", "end"])
    keys = [name for name in ("video", "label", "person") if name in rows]
    before = rows.groupby(keys, dropna=False)[["start", "end"]].shift().to_numpy(float)
    return float(pd.Series(tiou(rows[["start", "end"]].to_numpy(float), before) > EVENT_TIOU).mean())


def check_one_clock(true: Labels, found: Labels, unchecked: Collection[str]) -> None:
    """Refuse `true` and `found` labels that cannot both count seconds from the first frame.

    It goes by the `unchecked` recordings, whose lengths are not known. A file may cover only a part of each, so it
    takes more than reaching further than the other.
    """
    shared = list(set(unchecked) & set(true.actions.video) & set(found.actions.video))
    for one, other in ((true, found), (found, true)) if shared else ():
        rows, other_rows = (labels.of(shared).actions for labels in (one, other))
        lengths_s, other_lengths_s = (x.end - x.start for x in (rows, other_rows))
        is_stretched = (
            rows.end.max() > LEAST_UNIT_RATIO * other_rows.end.max()
            and lengths_s.median() > LEAST_UNIT_RATIO * other_lengths_s.median() > 0
        )
        gaps_s = rows.groupby("video").start.min() - other_rows.groupby("video").end.max()
        if is_stretched or (gaps_s > LEAST_CLOCK_GAP_S).all():
            cause = "milliseconds or frames, say so in its headings" if is_stretched else "times of day, correct them"
            raise InputError(
                f"{one.source} runs from {rows.start.min():g} to {rows.end.max():g} s, and {other.source} ends at "
                f"{other_rows.end.max():g} s. If the first holds {cause}. If both are right, give the videos too"
            )
