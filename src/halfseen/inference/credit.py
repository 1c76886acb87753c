"""For format 1 models that learned from several people at once, and so know nothing of tracks."""

import numpy as np

from halfseen.core.recording import POSE
from halfseen.inference.decoding import points_in, windows
from halfseen.nn.batch import Candidates
from halfseen.nn.detector import Detector
from halfseen.nn.steps import Steps, people_in


def credited_slots(network: Detector, steps: Steps, found: Candidates) -> np.ndarray:
    """For each action `found` in `steps`, the slot whose pose earns it the best score alone; -1 if nobody is there."""
    scores = np.zeros((len(found.spans), steps.streams[POSE].confidence.shape[1]))
    presence = np.zeros_like(scores)
    bounds = found.spans + np.array([-0.5, 0.5])  # so that the briefest action has a point
    for window, first, core in windows(network, steps):
        keypoints, confidence = window.streams[POSE]
        for name in () if network.needs_rgb else network.spec.of_modality("rgb"):
            window = window.with_stream(name, confidence=np.zeros(len(window)))
        for slot in people_in(window.streams[POSE]):
            alone = window.with_stream(POSE, values=keypoints[:, [slot]], confidence=confidence[:, [slot]])
            points = points_in(network, alone, first, core)
            order = np.flatnonzero(points.is_core)[np.argsort(points.steps[points.is_core], kind="stable")]
            starts, ends = (points.steps[order] + first).searchsorted(bounds).T
            seen = confidence[points.steps[order], slot].mean(1)
            before = np.pad(np.c_[points.scores[order], seen].cumsum(0, dtype=float), ((1, 0), (0, 0)))
            scores[:, slot] += before[ends, found.classes] - before[starts, found.classes]
            presence[:, slot] += before[ends, -1] - before[starts, -1]
    return np.where(presence.any(1), (scores * np.sqrt(presence)).argmax(1), -1)
