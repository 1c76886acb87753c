"""Small recordings whose answers are known: the demo's worker as poses, and features that spell out the action."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from halfseen.core.skeleton import skeleton
from halfseen.core.streams import StreamSpec
from halfseen.demo.worker import ACTIONS, perform
from halfseen.formats.poses import write_poses
from halfseen.nn.batch import Signal
from halfseen.nn.inputs import InputSpec
from halfseen.nn.steps import Steps

SHARED = Path(__file__).parents[2] / "shared" / "data"
RATE_HZ, CHANNELS = 7.5, 16


@dataclass
class Scene:
    folder: Path
    train: pd.DataFrame
    test: pd.DataFrame

    @property
    def inputs(self):
        return {"pose": self.folder / "poses", "features": self.folder / "features", "features_rate": RATE_HZ}


def table(*rows):
    return pd.DataFrame(rows, columns=["video", "start", "end", "label", "score"][: len(rows[0])])


def save_features(path, actions, duration_s, rng, classes=tuple(ACTIONS)):
    """Noise, in which three channels rise during each class."""
    times_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
    values = rng.normal(0, 0.5, (len(times_s), CHANNELS))
    for start, end, label in actions:
        values[(times_s >= start) & (times_s <= end), 3 * classes.index(label) : 3 * classes.index(label) + 3] += 2
    path.parent.mkdir(exist_ok=True)
    np.save(path, values.astype(np.float32))


def write_scene(folder):
    rng, rows = np.random.default_rng(0), []
    for name in ["a", "b", "c", "d", "e", "new1", "new2"]:
        performance = perform(rng, 480, 360, rounds=2)
        write_poses(performance.poses, folder / "poses" / f"{name}.npz")
        save_features(folder / "features" / f"{name}.npy", performance.actions, performance.poses.duration_s, rng)
        rows += [(name, *action) for action in performance.actions]
    labels = table(*rows)
    new = labels.video.str.startswith("new")
    labels[~new].to_csv(folder / "train.csv", index=False)
    labels[new].to_csv(folder / "test.csv", index=False)
    return Scene(folder, labels[~new], labels[new])


def spec_of(classes, channels=0, layout=None, coordinates=2, people=1):
    """For a user's own features and poses."""
    streams = {"features": StreamSpec("rgb", "embedding", (channels,), RATE_HZ)} if channels else {}
    if layout:
        shape = len(skeleton(layout).joints), coordinates
        streams["pose"] = StreamSpec("pose", "pose", shape, RATE_HZ, skeleton=skeleton(layout))
    return InputSpec(classes, streams, people)


def steps_of(features, keypoints=None, confidence=None, pose_lead=np.nan):
    streams = {"features": Signal(features, np.ones(len(features), bool))}
    if keypoints is not None:
        streams["pose"] = Signal(keypoints, confidence)
    return Steps(streams, np.full(len(features), pose_lead, "f"))
