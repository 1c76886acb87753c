"""Whether labels are about each person, about two together, or about the scene as a whole."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from halfseen.core.recording import Recording
from halfseen.core.streams import SEEN_CONFIDENCE, Poses
from halfseen.formats.people import is_unnamed
from halfseen.training.attribution import candidates_for, names_in
from halfseen.training.timing import overlapping_rows

COMPANY_SHARE = 0.2  # of the actions, from which company is usual
AT_ONCE_SHARE = 0.1  # of the actions that overlap another, from which each person has a timeline
TOUCHING = 0.25  # the distance between two people's nearest joints, in body lengths
MOMENTS = 12


class Company(NamedTuple):
    per_person: bool = True
    together: tuple[str, ...] = ()


def company_in(actions: pd.DataFrame, recordings: Mapping[str, Recording]) -> Company:
    """What the `actions` of these `recordings` are about."""
    candidates = candidates_for(actions, recordings)
    names = pd.Series(names_in(actions), actions.index)
    is_shared = (names.map(len) > 1).groupby(actions.label).mean() > 0.5
    if np.mean([len(tracks) > 1 for tracks in candidates]) < COMPANY_SHARE:
        return Company(together=tuple(is_shared.index[is_shared]))
    spans_s = actions[["start", "end"]].to_numpy(float)
    touches = pd.Series([_touch(recordings[video].poses, at) for video, at in zip(actions.video, spans_s, strict=True)])
    touching = touches.groupby(actions.label.to_numpy()).mean()
    tracks = {track.name.casefold() for own in candidates for track in own if not is_unnamed(track.name)}
    tells_apart = names.groupby(actions.video).nunique().max() > 1 or any(tracks & set(own) for own in names)
    is_zoned = any(recording.zones for recording in recordings.values())
    at_once = len({row for pair in overlapping_rows(actions) for row in pair}) / len(actions)
    if not (tells_apart or is_zoned) and at_once < AT_ONCE_SHARE and (touching > 0.5).mean() >= 0.5:
        return Company(per_person=False)
    is_one_persons = (names.map(len) == 1).groupby(actions.label).mean() > 0.5
    is_meeting = (touching > 0.7) & (touching.min() < 0.3) & ~(is_one_persons & tells_apart)
    return Company(together=tuple(is_shared.index[is_shared | is_meeting]))


def _touch(poses: Poses | None, span_s: np.ndarray) -> bool:
    """Whether any two people come within touch."""
    if not poses:
        return False
    frames = np.rint(poses.timeline.to_steps(np.linspace(span_s[0], span_s[1], MOMENTS))).astype(int)
    for frame in np.unique(frames.clip(0, len(poses.confidence) - 1)):
        seen = poses.confidence[frame] >= SEEN_CONFIDENCE
        bodies = [joints[own] for joints, own in zip(poses.keypoints[frame], seen, strict=True) if own.sum() > 1]
        for one, other in combinations(bodies, 2):
            length = max(np.ptp(one, axis=0).max(), np.ptp(other, axis=0).max())
            if np.linalg.norm(one[:, None] - other, axis=-1).min() < TOUCHING * length:
                return True
    return False
