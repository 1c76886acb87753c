"""`info`: what a model, video, label, pose or feature file holds."""

from os import PathLike
from pathlib import Path
from typing import Any

from halfseen.core.errors import InputError
from halfseen.core.timeline import Timeline
from halfseen.formats import arrays
from halfseen.formats.labels import read_labels
from halfseen.formats.model_card import CARD, read_card
from halfseen.formats.video import probe


def info(path: str | PathLike[str]) -> dict[str, Any]:
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    if path.is_dir() or path.name == CARD:
        return {"kind": "model", **read_card(path if path.is_dir() else path.parent).model_dump(mode="json")}
    return DESCRIBERS.get(path.suffix.lower(), _video)(path)


def _video(path: Path) -> dict[str, Any]:
    video = probe(path)
    size = {"width": video.width, "height": video.height}
    return {"kind": "video", "duration_s": round(video.duration_s, 3), "fps": round(video.fps, 3), **size}


def _labels(path: Path) -> dict[str, Any]:
    labels = read_labels(path)
    actions = labels.actions
    lengths_s = (actions.end - actions.start).agg(["min", "median", "max"]).dropna().round(3)
    return {
        "kind": "labels",
        "recordings": len(labels.videos),
        "actions": len(actions),
        "classes": actions.label.value_counts().sort_index().to_dict(),
        "lengths_s": lengths_s.to_dict(),
    }


def _poses(path: Path) -> dict[str, Any]:
    poses = arrays.read_poses(path)
    return {
        "kind": "poses",
        **dict(zip(("frames", "people", "joints", "coordinates"), poses.keypoints.shape, strict=True)),
        "layout": poses.skeleton.name,
        "fps": poses.timeline.rate_hz,
        "duration_s": round(poses.duration_s, 3),
        "somebody_found": round(float(poses.confidence.any((1, 2)).mean()), 3),
    }


def _features(path: Path) -> dict[str, Any]:
    features = arrays.read_features(path, Timeline(1))
    steps, channels = features.values.shape
    return {"kind": "features", "steps": steps, "channels": channels, "extractor": features.extractor}


DESCRIBERS = {".npz": _poses, ".npy": _features, **dict.fromkeys((".csv", ".tsv", ".txt", ".json"), _labels)}
