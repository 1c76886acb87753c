"""Gives each person one place on the people axis, for as long as they can be followed."""

from collections.abc import Sequence

import numpy as np

from halfseen.core import limits

STRANGER = 1.5  # body sizes: a person who is further than this from a place's last pose may as well take a new place
MOST_NAMED_BYTES = 2e9  # of poses in which each of a tracker's many identities has a place of its own


def linked(
    frames: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray, identities: Sequence[str | None], named: bool
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each sighting's place, and each place's name if there are names to keep.

    The first four arguments have a row for each sighting. The file's `identities` are used if most sightings have one
    and none is shared within a frame. They become names if `named`, and if they are few enough for a place each.
    """
    known = np.array([identity is not None for identity in identities])
    order = np.flatnonzero(known)[np.argsort(frames[known], kind="stable")]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(str(identities[row]) for row in order))}
    people = np.array([numbers.get(str(identity), -1) for identity in identities])
    if known.mean() <= 0.5 or len(np.unique(frames[known] * len(numbers) + people[known])) < known.sum():
        return _by_position(frames, keypoints, confidence), ()
    names = list(numbers)
    if not known.all():
        others = _by_position(frames[~known], keypoints[~known], confidence[~known])
        people[~known] = len(names) + others
        names += [f"untracked {number + 1}" for number in range(others.max() + 1)]
    shared = _sharing_places(frames, people)
    spare_bytes = (len(names) - shared.max() - 1) * (frames.max() + 1) * (keypoints[0].nbytes + confidence[0].nbytes)
    if named and len(names) <= limits.PEOPLE.most and spare_bytes <= MOST_NAMED_BYTES:
        return people, tuple(names)
    return shared, ()


def _sharing_places(frames: np.ndarray, people: np.ndarray) -> np.ndarray:
    """A place is used again once its person is gone for good, since trackers hand out thousands of identities."""
    first = np.full(people.max() + 1, frames.max())
    last = np.zeros(people.max() + 1, int)
    np.minimum.at(first, people, frames)
    np.maximum.at(last, people, frames)
    places = np.zeros(len(first), int)
    busy_until = np.full(len(first), -1)
    for person in np.argsort(first, kind="stable"):
        places[person] = (busy_until < first[person]).argmax()
        busy_until[places[person]] = last[person]
    return np.asarray(places[people])


def _by_position(frames: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    from scipy.optimize import linear_sum_assignment

    order = np.argsort(frames, kind="stable")
    places = np.zeros(len(frames), int)
    groups = np.split(order, np.flatnonzero(np.diff(frames[order])) + 1)
    most = max(map(len, groups))
    if most == 1:
        return places
    latest = np.zeros((most, *keypoints.shape[1:]))
    trust = np.zeros((most, keypoints.shape[1]))
    use = np.zeros(most)
    sample = (row for row in order[:: len(order) // 100 + 1] if confidence[row].any())
    size = np.median([np.ptp(keypoints[row][confidence[row] > 0], axis=0).max() for row in sample] or [1]) or 1
    for rows in groups:
        weights = confidence[rows, None] * trust
        distances = (np.linalg.norm(keypoints[rows, None] - latest, axis=-1) * weights).sum(-1)
        costs = np.divide(distances, size * weights.sum(-1), np.full(distances.shape, STRANGER), where=weights.any(-1))
        # A scrap of a body must not outbid a whole one, nor a place used once lure somebody from their usual one.
        costs = (costs.clip(max=2 * STRANGER) - STRANGER) * confidence[rows].mean(1, keepdims=True) * (1 + use)
        _, places[rows] = linear_sum_assignment(costs + 1e-9 * np.arange(most))
        use += (np.isin(np.arange(most), places[rows]) - use) / 10
        seen = confidence[rows] > 0
        latest[places[rows]] = np.where(seen[..., None], keypoints[rows], latest[places[rows]])
        trust[places[rows]] = np.where(seen, confidence[rows], trust[places[rows]] / 2)
    return places
