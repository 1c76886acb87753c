"""Whose each labelled action was, where several people are in view and the labels do not name a track.

Two things tell: whoever acts moves more than just before and after, and looks like the others who did that class.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from halfseen.core.recording import Recording, Track
from halfseen.core.segments import SpanIndex, tiou
from halfseen.formats.people import is_unnamed, people_in, person_keys
from halfseen.inference.people import nearest
from halfseen.training.movement import Movement, movement_of

ROUNDS = 12
LIKENESS_WEIGHT = 8.0  # of the likeness to a class, against the activity, which is in spreads
RIVALRY_WEIGHT = 4.0  # one person seldom does two things at once
NAME_WEIGHT = 100.0


class Options(NamedTuple):
    """An entry for each action and each track that may have done it."""

    actions: np.ndarray  # the action's position in its table
    tracks: list[Track]


def names_in(actions: pd.DataFrame) -> list[tuple[str, ...]]:
    """Those in each row's `person`, in lower case."""
    return [tuple(people_in(key)) for key in person_keys(actions)]


def candidates_for(actions: pd.DataFrame, recordings: Mapping[str, Recording]) -> list[list[Track]]:
    """For each of the `actions`, the zones or the people in company who were there."""
    middles_s = (actions.start + actions.end) / 2
    return [
        [
            track
            for track in recordings[video].zones or recordings[video].accompanied
            if track.start_s <= at < track.end_s
        ]
        for video, at in zip(actions.video, middles_s.clip(0), strict=True)
    ]


def owners_of(actions: pd.DataFrame, recordings: Mapping[str, Recording], together: Sequence[str]) -> list[list[Track]]:
    """The tracks that did each of the `actions`; none if it is the scene's. Classes in `together` take two."""
    candidates = candidates_for(actions, recordings)
    names = names_in(actions)
    owners = [_named(own, tracks) for own, tracks in zip(names, candidates, strict=True)]
    options = [own or tracks for own, tracks in zip(owners, candidates, strict=True)]
    if any(len(tracks) > 1 and not own for own, tracks in zip(owners, candidates, strict=True)):
        flat = Options(np.repeat(np.arange(len(options)), [*map(len, options)]), [x for own in options for x in own])
        beliefs = np.split(_beliefs(actions, names, flat), np.cumsum([*map(len, options)])[:-1])
        options = [tracks and [tracks[belief.argmax()]] for tracks, belief in zip(options, beliefs, strict=True)]
    owners = [own or likeliest for own, likeliest in zip(owners, options, strict=True)]
    for row, own, tracks in zip(actions.itertuples(), owners, candidates, strict=True):
        if row.label in together and len(own) == 1:
            own += filter(None, nearest(own[0], tracks, np.array([(row.start + row.end) / 2])))
    return owners


def _named(names: tuple[str, ...], tracks: list[Track]) -> list[Track]:
    """A number in the labels need not be our number for a track."""
    return [track for track in tracks if track.name.casefold() in names and not is_unnamed(track.name)]


def _beliefs(actions: pd.DataFrame, names: list[tuple[str, ...]], options: Options) -> np.ndarray:
    """The probability of each option. Beliefs and what each class looks like are improved in turn."""
    rows = actions.iloc[options.actions]
    spans_s = rows[["start", "end"]].to_numpy(float)
    movement = movement_of(options.tracks, spans_s)
    classes = pd.factorize(rows.label)[0]
    people = pd.DataFrame({"video": rows.video.to_numpy(), "track": [track.name for track in options.tracks]})
    people["name"] = [names[action][0] if len(names[action]) == 1 else "" for action in options.actions]
    rivals = _rivals(spans_s, people.groupby(["video", "track"]).ngroup().to_numpy())
    beliefs = _softmax(movement.activity, options.actions)
    for _ in range(ROUNDS):
        logits = movement.activity + LIKENESS_WEIGHT * _likeness(movement, classes, beliefs, options.actions)
        logits -= RIVALRY_WEIGHT * np.array([shared @ beliefs[others] for others, shared in rivals])
        logits += NAME_WEIGHT * _agreement_with_names(people, _softmax(logits, options.actions), options.actions)
        beliefs = (beliefs + _softmax(logits, options.actions)) / 2
    return beliefs


def _likeness(movement: Movement, classes: np.ndarray, beliefs: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Of each option to the other actions of its class, less that to the class that it is otherwise most like."""
    patterns = movement.patterns
    weighted = patterns * beliefs[:, None]
    by_class = pd.DataFrame(weighted).groupby(classes).sum().to_numpy()
    others = by_class[classes] - pd.DataFrame(weighted).groupby(actions).transform("sum").to_numpy()
    own = (patterns * others).sum(1) / np.linalg.norm(others, axis=1).clip(1e-6)
    rest = patterns @ by_class.T / np.linalg.norm(by_class, axis=1).clip(1e-6)
    rest[np.arange(len(rest)), classes] = 0
    return np.asarray(own - rest.max(1) / 2)


def _rivals(spans_s: np.ndarray, people: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each option, the others of the same person that overlap it, and by how much."""
    apart = spans_s + (people * (spans_s.max() - spans_s.min() + 1))[:, None]
    index = SpanIndex(apart)
    near = [np.setdiff1d(index.near(*span), number) for number, span in enumerate(apart)]
    return [(others, tiou(span, apart[others])) for span, others in zip(apart, near, strict=True)]


def _agreement_with_names(people: pd.DataFrame, beliefs: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """1 where a track is the best match for the row's name in that recording, -1 where it is another name's."""
    from scipy.optimize import linear_sum_assignment  # it is slow to import

    agreement = np.zeros(len(people))
    evidence = people.assign(votes=beliefs - 1 / np.bincount(actions)[actions] + 1e-3)
    for _, own in evidence[evidence.name != ""].groupby("video"):
        votes = own.pivot_table("votes", "track", "name", "sum", fill_value=0)
        tracks, names = linear_sum_assignment(votes.to_numpy(), maximize=True)
        matched = own.track.map(dict(zip(votes.index[tracks], votes.columns[names], strict=True)))
        agreement[own.index] = np.where(matched == own.name, 1, np.where(matched.isna(), 0, -1))
    return agreement


def _softmax(logits: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Over each action's options."""
    exponentials = np.exp(logits - pd.Series(logits).groupby(actions).transform("max").to_numpy())
    return np.asarray(exponentials / np.bincount(actions, exponentials)[actions])
