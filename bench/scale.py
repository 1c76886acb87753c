"""Time and memory when a recording is ten times as long, as whole processes."""

from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import model_folder
from common import HALFSEEN, OUT, STATION, show, timed

import halfseen as hs
from halfseen.core.blocks import joined
from halfseen.core.streams import Features, Poses
from halfseen.extraction.clock import TIMELINE
from halfseen.formats.features import read_features, write_features
from halfseen.formats.poses import read_poses, write_poses

HOURS = (0.8, 8)


def shifts() -> None:
    """From the poses and features of the `station` training films, over and over. All of it is labelled."""
    rows, papers = [], model_folder(STATION, method="actionformer")
    for hours in HOURS:
        work = _shift(hours)
        inputs = "--pose", work / "poses", "--features", work / "features", "--features-rate", str(TIMELINE.rate_hz)
        jobs = {
            "predict": ("predict", model_folder(STATION), *inputs, "-o", work / "found.csv"),
            "predict, actionformer": ("predict", papers, *inputs, "-o", work / "papers.csv"),
            "report": ("report", work / "found.csv", *inputs, "--model", model_folder(STATION), "-o", work / "report"),
            "train, one epoch": ("train", work / "labels.csv", *inputs, "--epochs=1", "-o", work / "model"),
        }
        rows += [(name, hours, *timed(HALFSEEN, *command)) for name, command in jobs.items()]
    table = pd.DataFrame(rows, columns=["Job", "hours", "s", "GB"]).pivot(index="Job", columns="hours")
    show(growth(name, *own.s, *own.GB) for name, own in table.iterrows())


def growth(job: str, short_s: float, long_s: float, short_gb: float, long_gb: float) -> dict:
    return {
        "Job": job,
        "Seconds": f"{short_s:.1f} to {long_s:.1f} ({long_s / short_s:.1f}x)",
        "Peak GB": f"{short_gb:.2f} to {long_gb:.2f} ({long_gb / short_gb:.2f}x)",
    }


def _shift(hours: float) -> Path:
    labels, parts, work = pd.read_csv(STATION / "train.csv"), OUT / "shifts" / "parts", OUT / "shifts" / str(hours)
    names, steps = labels.video.unique(), TIMELINE.count(3600 * hours)
    hs.extract([STATION / "videos" / f"{name}.mp4" for name in names], parts, device="cpu")
    poses = [read_poses(parts / "poses" / f"{name}.npz") for name in names]
    features = [read_features(parts / "features" / f"{name}.npy", TIMELINE) for name in names]
    turns = [n % len(names) for n in range(steps * len(names) // sum(len(one.values) for one in features))]
    keypoints, confidence = (joined(vars(poses[n])[part][:, :1] for n in turns) for part in ("keypoints", "confidence"))
    write_poses(Poses(keypoints, confidence, TIMELINE, poses[0].skeleton), work / "poses" / "shift.npz")
    values = joined(features[n].values for n in turns)
    write_features(Features(values, TIMELINE, features[0].extractor), work / "features" / "shift.npy")
    offsets_s = np.cumsum([0] + [features[n].duration_s for n in turns])
    own = [labels[labels.video == names[n]] for n in turns]
    moved = (x.assign(video="shift", start=x.start + s, end=x.end + s) for x, s in zip(own, offsets_s, strict=False))
    pd.concat(moved).to_csv(work / "labels.csv", index=False)
    return work
