"""Who did each action, and how much of it could be seen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from halfseen.core.recording import SEEN_CONFIDENCE, Poses
from halfseen.learn.detection.detect import points_in, windows
from halfseen.learn.detection.steps import Steps
from halfseen.nn.batch import Candidates
from halfseen.nn.detector import Detector


def credit(network: Detector, steps: Steps, found: Candidates) -> np.ndarray | None:
    """Actions x people: the score that each person's pose earns alone. None if there is nobody to choose between."""
    if len(steps.people()) < 2:
        return None
    totals, counts = np.zeros((2, len(found.spans), steps.confidence.shape[1]))
    bounds = found.spans + np.array([-0.5, 0.5])  # so that the briefest action has a point
    for window, first, core in windows(network, steps):
        for person in window.people():
            alone = replace(window, keypoints=window.keypoints[:, [person]], confidence=window.confidence[:, [person]])
            points = points_in(network, replace(alone, rgb_seen=window.rgb_seen & network.needs_rgb), first, core)
            order = np.flatnonzero(points.is_core)[np.argsort(points.steps[points.is_core], kind="stable")]
            starts, ends = (points.steps[order] + first).searchsorted(bounds).T
            before = np.pad(points.scores[order].cumsum(0, dtype=float), ((1, 0), (0, 0)))
            totals[:, person] += before[ends, found.classes] - before[starts, found.classes]
            counts[:, person] += ends - starts
    return totals / counts.clip(1)


def visible_and_person(spans_s: np.ndarray, poses: Poses | None, earned: np.ndarray | None) -> dict[str, object]:
    """Both are blank without poses, and `person` is blank where nobody was there."""
    visible, person = np.full(len(spans_s), np.nan), np.full(len(spans_s), np.nan)
    if poses:
        bounds, confidence = np.ceil(poses.timeline.to_steps(spans_s)).astype(int), poses.presence()
        presence = _means(confidence, bounds)
        best = (presence if earned is None else np.where(presence > 0, earned * np.sqrt(presence), -1)).argmax(1)
        visible = _means(confidence >= SEEN_CONFIDENCE, bounds)[np.arange(len(best)), best].round(2)
        person = np.where(presence.any(1), best, np.nan)
    return {"visible": visible, "person": pd.array(person, "Int64")}


def _means(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The mean of the rows between each pair of bounds, and of at least one row."""
    totals = np.pad(values.cumsum(0, dtype=float), ((1, 0), (0, 0)))
    first = bounds[:, 0].clip(0, len(values) - 1)
    last = bounds[:, 1].clip(first + 1, len(values))
    return np.asarray((totals[last] - totals[first]) / (last - first)[:, None])
