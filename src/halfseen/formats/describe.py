"""`info`: what a model, video, label, pose, feature, sensor or depth file holds."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from halfseen.core.blocks import by_blocks
from halfseen.core.errors import HalfseenWarning, InputError
from halfseen.core.names import VIDEO_SUFFIXES
from halfseen.core.timeline import Timeline
from halfseen.formats import arrays, features, poses, sensors
from halfseen.formats.depth import read_depth
from halfseen.formats.discovery import Place
from halfseen.formats.labels import ClassNames, Context, codings, files, read_labels
from halfseen.formats.model_card import CARD, read_card, stored_fields
from halfseen.formats.reading import numbered_pictures
from halfseen.formats.video import probe


def info(
    path: Place,
    *,
    fps: float | None = None,
    layout: str | None = None,
    encoding: str | None = None,
    labels_fps: float | None = None,
    classes: ClassNames | None = None,
) -> dict[str, Any]:
    """Describe a model, or a file of video, labels, poses, features, sensors or depth.

    Args:
        path: The file or folder.
        fps: The frame rate of a file that does not state it.
        layout: The joint layout of poses that do not state it, such as "coco17".
        encoding: That of tables, if it cannot be told.
        labels_fps: The rate at which labels count frames, in place of `fps`.
        classes: The names of the class numbers in per-frame labels.

    Returns:
        Its `kind`, and the facts that suit that kind, such as its length, classes or channels.
    """
    path = Path(path).expanduser()
    match kind := kind_of(path):
        case "model":
            facts = _model(path if path.is_dir() else path.parent)
        case "video":
            video = probe(path, fps)
            facts = {"duration_s": round(video.duration_s, 3), "fps": round(video.fps, 3), "frames": video.frames}
            facts |= {"width": video.width, "height": video.height}
        case "labels":
            facts = _labels(path, Context(fps, encoding=encoding, labels_fps=labels_fps, classes=classes))
        case "poses":
            facts = _poses(path, fps, layout)
        case "features":
            read = features.read_features(path, Timeline(1))
            facts = {"steps": len(read.values), "channels": read.values.shape[1], "extractor": read.extractor}
        case "sensors":
            facts = _sensors(path, encoding)
        case _:
            facts = dict(zip(("frames", "height", "width"), read_depth(path).shape, strict=True))
    return {"kind": kind, **facts}


def kind_of(path: Path) -> str:
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    if path.name == CARD or (path / CARD).exists():
        return "model"
    if suffix in VIDEO_SUFFIXES or (path.is_dir() and numbered_pictures(path)):
        return "video"
    if path.is_file() and suffix in (*features.SUFFIXES, ".mat"):
        with arrays.opened(path, "arrays of numbers; save them again") as stored:
            if suffix != ".mat" and poses.holds_poses(stored):
                return "poses"
            axes = max((len(one.shape) - one.shape.count(1) for one in stored.values()), default=2)
            if suffix != ".mat" and axes < 3 and any(map(_has_gaps, stored.values())):
                return "sensors"
            return "depth" if suffix == ".mat" or axes == 3 else "labels" if axes == 1 and "" in stored else "features"
    if poses.is_pose_file(path) or suffix in (".pkl", ".pickle"):
        return "poses"
    if sensors.is_table(path) and not _are_labels(path):  # a time and flags of 0 or 1 are labels
        return "sensors"
    return "labels" if path.is_dir() or files.suffix_of(path) or suffix in (".xls", ".ods") else "video"


def _are_labels(path: Path) -> bool:
    try:
        _labels(path, Context())
    except InputError:
        return False
    return True


def _has_gaps(array: arrays.Stored) -> bool:
    """Features and labels may hold no NaN."""
    values = array.load()
    return values.dtype.kind == "f" and bool(by_blocks(np.isnan, values).any())


def _model(folder: Path) -> dict[str, Any]:
    card = read_card(folder)
    makers = {name: spec.skeleton.name if spec.skeleton else spec.made_by for name, spec in card.inputs.items()}
    inputs = {name: f"({makers[name] or spec.kind}, {spec.channels} channels)" for name, spec in card.inputs.items()}
    stored = {"format_version": stored_fields(folder)["format_version"]}
    return card.model_dump(mode="json") | stored | {"inputs": inputs, "streams": card.streams}


def _labels(path: Path, context: Context) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore", category=HalfseenWarning):  # `left_out` says it
        labels = read_labels(path, context=context, every_coding=True)
    actions = labels.actions
    facts: dict[str, Any] = {"task": "clips" if labels.is_clips else "detection"}
    facts |= {"recordings": len(labels.videos), "actions": len(actions)}
    if not labels.is_clips:
        lengths_s = actions.end - actions.start
        facts["points"] = int((lengths_s == 0).sum())
        facts["lengths_s"] = lengths_s[lengths_s > 0].agg(["min", "median", "max"]).dropna().round(3).to_dict()
    for column, title in {"label": "classes", **{c: f"{c}s" for c in ("observation", "tier", "subject")}}.items():
        if column in actions:
            facts[title] = actions[column].astype(str).value_counts().drop("", errors="ignore").sort_index().to_dict()
    if coded_twice := codings.coded_twice(labels.rows):
        facts["coded_twice"] = coded_twice
    return {**facts, "left_out": dict(labels.left_out)}


def _sensors(path: Path, encoding: str | None) -> dict[str, Any]:
    if path.suffix.lower() in features.SUFFIXES:
        values = sensors.read_array(path)
        facts: dict[str, Any] = {"steps": len(values), "channels": values.shape[1]}
    else:
        readings = sensors.read_sensors(path, encoding=encoding)
        values = readings.values
        facts = {"duration_s": round(readings.duration_s, 3), "channels": values.shape[1]}
        facts["columns"] = list(readings.columns)
    return facts | {"seen": round(float(np.isfinite(values).all(1).mean()), 3)}


def _poses(path: Path, fps: float | None, layout: str | None) -> dict[str, Any]:
    raw = poses.read_raw(path)
    named = raw.completed(fps or 1, layout).skeleton if layout or raw.skeleton else None
    fps = raw.fps or fps
    return {
        **dict(zip(("frames", "people", "joints", "coordinates"), raw.keypoints.shape, strict=True)),
        "layout": named and named.name,
        "joint_names": named and list(named.joints),
        "fps": fps,
        "duration_s": fps and round(len(raw.keypoints) / fps, 3),
        "somebody_found": round(float(raw.confidence.any((1, 2)).mean()), 3),
    }
