"""The kinds of occlusion that `stress` applies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from halfseen.core.recording import POSE, Recording
from halfseen.core.streams import Features, Poses, Stream
from halfseen.core.timeline import Timeline

LEVELS = (0.0, 0.1, 0.25, 0.4, 0.5, 0.7)
OUTAGE_PERIOD_S = 10.0  # a lost stream is out for the level's share of each such period

Corruption = Callable[[Recording, float, np.random.Generator], Recording]


@dataclass(frozen=True)
class Kind:
    needs: str  # "video", or a modality
    boxed: tuple[str, ...] = ()  # the modalities that are extracted again, from pictures with a box in them
    whole_picture: bool = False
    corrupt: Corruption = lambda recording, level, rng: recording
    levels: tuple[float, ...] = LEVELS


def _hiding(hidden: Callable[[Poses, float, np.random.Generator], np.ndarray]) -> Corruption:
    def corrupt(recording: Recording, level: float, rng: np.random.Generator) -> Recording:
        def change(streams: Mapping[str, Stream]) -> Mapping[str, Stream]:
            poses = streams.get(POSE)
            return {**streams, POSE: poses.keeping(~hidden(poses, level, rng))} if isinstance(poses, Poses) else streams

        return recording.with_streams(change)

    return corrupt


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


def _lost(modality: str) -> Corruption:
    """Every stream of it at the same moments. One that sums up a whole clip is lost whole, in that share of them."""

    def corrupt(recording: Recording, level: float, rng: np.random.Generator) -> Recording:
        seed = rng.integers(2**32)

        def hidden(stream: Stream) -> Stream:
            if not isinstance(stream, Features) or stream.modality != modality:
                return stream
            return stream.keeping(~_outages(stream.timeline, len(stream.values), level, np.random.default_rng(seed)))

        return recording.with_streams(lambda streams: {name: hidden(one) for name, one in streams.items()})

    return corrupt


KINDS = {
    "box": Kind("video", boxed=("rgb", "pose")),
    "box-and-dropout": Kind("video", boxed=("rgb",), whole_picture=True, corrupt=_hiding(_each_joint_and_frame)),
    "random-joints": Kind("pose", corrupt=_hiding(_random_joints)),
    "limbs": Kind("pose", corrupt=_hiding(_limb)),
    "pose-lost": Kind("pose", corrupt=_hiding(_pose_lost), levels=(*LEVELS, 1.0)),
    "rgb-lost": Kind("rgb", corrupt=_lost("rgb"), levels=(*LEVELS, 1.0)),
    "sensors-lost": Kind("sensors", corrupt=_lost("sensors"), levels=(*LEVELS, 1.0)),
    "depth-lost": Kind("depth", corrupt=_lost("depth"), levels=(*LEVELS, 1.0)),
}
