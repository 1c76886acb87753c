"""The kinds of occlusion that `stress` applies."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from halfseen.core.recording import Poses, Recording
from halfseen.core.timeline import Timeline

LEVELS = (0.0, 0.1, 0.25, 0.4, 0.5, 0.7)
OUTAGE_PERIOD_S = 10.0  # a lost stream is out for the level's share of each such period

Damage = Callable[[Recording, float, np.random.Generator], Recording]


@dataclass(frozen=True)
class Kind:
    needs: str  # "video", or a stream
    boxed: tuple[str, ...] = ()  # the streams that are extracted again, from pictures with a box in them
    whole_picture: bool = False
    damage: Damage = lambda recording, level, rng: recording
    levels: tuple[float, ...] = LEVELS


def _hiding(hidden: Callable[[Poses, float, np.random.Generator], np.ndarray]) -> Damage:
    def damage(recording: Recording, level: float, rng: np.random.Generator) -> Recording:
        poses = recording.poses
        return replace(recording, poses=poses.keeping(~hidden(poses, level, rng))) if poses else recording

    return damage


def _each_joint_and_frame(poses: Poses, level: float, rng: np.random.Generator) -> np.ndarray:
    return rng.random(poses.confidence.shape) < level


def _random_joints(poses: Poses, level: float, rng: np.random.Generator) -> np.ndarray:
    return poses.skeleton.scatter(round(level * len(poses.skeleton.joints)), rng)


def _limb(poses: Poses, level: float, rng: np.random.Generator) -> np.ndarray:
    return poses.skeleton.limb(round(level * len(poses.skeleton.joints)), rng)


def _outages(timeline: Timeline, steps: int, level: float, rng: np.random.Generator) -> np.ndarray:
    return (timeline.to_seconds(np.arange(steps)) / OUTAGE_PERIOD_S + rng.random()) % 1 < level


def _pose_lost(poses: Poses, level: float, rng: np.random.Generator) -> np.ndarray:
    return _outages(poses.timeline, len(poses.confidence), level, rng)[:, None, None]


def _rgb_lost(recording: Recording, level: float, rng: np.random.Generator) -> Recording:
    if not (features := recording.features):
        return recording
    seen = ~_outages(features.timeline, len(features.values), level, rng)
    return replace(recording, features=replace(features, seen=seen))


def _depth_lost(recording: Recording, level: float, rng: np.random.Generator) -> Recording:
    return replace(recording, depth=None) if rng.random() < level else recording


KINDS = {
    "box": Kind("video", boxed=("rgb", "pose")),
    "box-and-dropout": Kind("video", boxed=("rgb",), whole_picture=True, damage=_hiding(_each_joint_and_frame)),
    "random-joints": Kind("pose", damage=_hiding(_random_joints)),
    "limbs": Kind("pose", damage=_hiding(_limb)),
    "pose-lost": Kind("pose", damage=_hiding(_pose_lost), levels=(*LEVELS, 1.0)),
    "rgb-lost": Kind("rgb", damage=_rgb_lost, levels=(*LEVELS, 1.0)),
    "depth-lost": Kind("depth", damage=_depth_lost, levels=(*LEVELS, 1.0)),
}
