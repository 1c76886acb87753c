"""Whose action each row is, so that it counts only for the right person. No result depends on the order of rows."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd

from halfseen.core.errors import warn
from halfseen.core.region import TOGETHER
from halfseen.core.segments import SpanIndex, tiou
from halfseen.formats.people import WHO, is_unnamed, people_in, person_keys
from halfseen.scoring.detection import EVENT_TIOU, TIOUS, distinct, with_points_widened

NOBODY = TOGETHER  # marks a track that is none of truth's people: no name holds it
SURE_SCORE = 0.3  # below it a row counts for less, so that a ranking's long tail does not choose the people
TIE_BREAK = 1e-4


def with_people_matched(truth: pd.DataFrame, found: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables with a column WHO, in which a found row and a true one must agree if they are to match.

    Args:
        truth: True actions. One without a `person` may be anybody's.
        found: Found actions. A name that truth uses is taken as it is. In each recording, the other tracks are
            matched one to one to the remaining people. If no row names anybody, who did what is ignored.
    """
    truth = distinct(truth)
    true_keys = person_keys(truth)
    found_keys = person_keys(found)
    true_who = np.full(len(truth), "", object)
    found_who = np.full(len(found), "", object)
    if true_keys.any() and found_keys.any():
        names = {name for key in set(true_keys) for name in people_in(key) if not is_unnamed(name)}
        found_rows = found.groupby("video").indices
        for video, own in truth.groupby("video").indices.items():
            if true_keys[own].any():
                theirs = found_rows.get(video, np.zeros(0, int))
                true_who[own], found_who[theirs] = _in_recording(
                    truth.iloc[own].assign(person=true_keys[own]),
                    found.iloc[theirs].assign(person=found_keys[theirs]),
                    names,
                )
    return truth.assign(**{WHO: true_who}), found.assign(**{WHO: found_who})


def warn_if_nobody_is_named(truth: pd.DataFrame, found: pd.DataFrame) -> None:
    """Warn where `truth` tells people apart within a recording and the actions in `found` do not."""
    named = truth.assign(person=person_keys(truth)).query("person != ''")
    if len(found) and not person_keys(found).any() and (named.groupby("video").person.nunique() > 1).any():
        warn("The labels say who did each action and the results do not, so the scores ignore who it was.")


def _in_recording(truth: pd.DataFrame, found: pd.DataFrame, names: set[str]) -> tuple[np.ndarray, np.ndarray]:
    people = {name for key in truth.person.unique() for name in people_in(key)}
    tracks = {name for key in found.person.unique() for name in _tracks_in(key)}
    known = {name: name for name in tracks & names}
    if len(people) == 1:
        known[""] = min(people)
    pairs = _overlapping(truth, found)
    known |= _assigned(pairs, sorted(tracks - set(known)), sorted(people - (tracks & names)))
    renamed = {
        key: TOGETHER.join(sorted(known.get(track, NOBODY + track) for track in _tracks_in(key)))
        for key in found.person.unique()
    }
    found_who = found.person.map(renamed).to_numpy(object)
    return _with_blanks_filled(truth.person.to_numpy(object), found_who, pairs), found_who


def _tracks_in(key: str) -> list[str]:
    """Rows that name nobody are one more track."""
    return people_in(key) or [""]


def _overlapping(truth: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """A row for each found and true action that share some time, with their positions as `row` and `true_row`."""
    true_spans = with_points_widened(truth)[["start", "end"]].to_numpy(float)
    spans = with_points_widened(found)[["start", "end"]].to_numpy(float)
    index = SpanIndex(true_spans)
    near = [index.near(start_s, end_s) for start_s, end_s in spans]
    rows = np.repeat(np.arange(len(spans)), [len(own) for own in near])
    true_rows = np.concatenate([np.zeros(0, int), *near])
    scores = found.score.to_numpy(float) if "score" in found else np.ones(len(found))
    pairs = pd.DataFrame(
        {
            "row": rows,
            "true_row": true_rows,
            "track": found.person.to_numpy(object)[rows],
            "person": truth.person.to_numpy(object)[true_rows],
            "same_class": found.label.to_numpy()[rows] == truth.label.to_numpy()[true_rows],
            "tiou": tiou(spans[rows], true_spans[true_rows]),
            "score": scores[rows],
            "start": spans[rows, 0],
        }
    )
    return pairs[pairs.tiou > 0]


def _assigned(pairs: pd.DataFrame, tracks: list[str], people: list[str]) -> Mapping[str, str]:
    """The one-to-one choice of a person for each track that finds the most actions. Overlap settles ties."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and most tables name nobody

    is_hit = pairs.same_class & (pairs.tiou >= EVENT_TIOU)
    closeness = pairs.tiou * np.where(pairs.same_class, 1, 0.1)
    gain = (is_hit + TIE_BREAK * closeness) * (pairs.score / SURE_SCORE).clip(0.01, 1)
    best = pairs.assign(gain=gain).groupby(["track", "person", "true_row"]).gain.max()
    gains = pd.DataFrame(0.0, tracks, people)
    for (track_key, person_key), total in best.groupby(["track", "person"]).sum().to_dict().items():
        doers = _tracks_in(track_key)
        if len(doers) == len(people_in(person_key)):
            for track, person in product(set(doers) & set(tracks), set(people_in(person_key)) & set(people)):
                gains.loc[track, person] += total / len(doers)
    chosen = linear_sum_assignment(gains.to_numpy(), maximize=True)
    return {tracks[row]: people[column] for row, column in zip(*chosen, strict=True)}


def _with_blanks_filled(true_who: np.ndarray, found_who: np.ndarray, pairs: pd.DataFrame) -> np.ndarray:
    """A true action without a person goes to whoever found it best, among rows that have no action of their own."""
    pairs = pairs.assign(who=found_who[pairs.row], is_hit=pairs.tiou >= EVENT_TIOU, is_near=pairs.tiou >= min(TIOUS))
    pairs = pairs[(pairs.person == "") | (pairs.person == pairs.who)]
    pairs = pairs.assign(is_own=pairs.person != "")
    order = ["same_class", "is_hit", "is_near", "is_own", "score", "tiou", "start", "who", "true_row"]
    filled = true_who.copy()
    used: set[int] = set()
    claimed: set[int] = set()
    for row, true_row, who in pairs.sort_values(order, ascending=False)[["row", "true_row", "who"]].to_numpy():
        if row not in used and true_row not in claimed:
            used.add(row)
            claimed.add(true_row)
            filled[true_row] = who
    return filled
