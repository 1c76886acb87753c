"""Gives each person one place on the people axis, for as long as they can be followed."""

from collections.abc import Sequence

import numpy as np

STRANGER = 1.5  # body sizes: a person who is further than this from a place's last pose may as well take a new place


def slots(frames: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray, named: Sequence[object]) -> np.ndarray:
    """For each sighting. The file's own identities are used if nobody lacks one or shares one within a frame."""
    names = [repr(name) for name in named]
    if None not in named and len(set(zip(frames.tolist(), names, strict=True))) == len(frames):
        return _by_identity(frames, np.unique(names, return_inverse=True)[1])
    return _by_position(frames, keypoints, confidence)


def _by_identity(frames: np.ndarray, people: np.ndarray) -> np.ndarray:
    """A place is used again once its person is gone for good, since trackers hand out thousands of identities."""
    first, last = np.full(people.max() + 1, frames.max()), np.zeros(people.max() + 1, int)
    np.minimum.at(first, people, frames)
    np.maximum.at(last, people, frames)
    places, busy_until = np.zeros(len(first), int), np.full(len(first), -1)
    for person in np.argsort(first, kind="stable"):
        places[person] = (busy_until < first[person]).argmax()
        busy_until[places[person]] = last[person]
    return np.asarray(places[people])


def _by_position(frames: np.ndarray, keypoints: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    from scipy.optimize import linear_sum_assignment

    order, places = np.argsort(frames, kind="stable"), np.zeros(len(frames), int)
    groups = np.split(order, np.flatnonzero(np.diff(frames[order])) + 1)
    most = max(map(len, groups))
    if most == 1:
        return places
    latest, trust = np.zeros((most, *keypoints.shape[1:])), np.zeros((most, keypoints.shape[1]))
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
