"""From model format 1 to format 2. Format 1 had one `rgb` stream, with motion in its last channels, and one scene."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from halfseen.core import limits
from halfseen.core.skeleton import skeleton, skeleton_of
from halfseen.core.streams import StreamSpec

RATE_HZ = 7.5
TOKENS = {"dinov2-small+flow/1": 1, "dinov2-small-parts+flow/1": 3}  # by extractor
DEPTH_CHANNELS = {"depth_space": 768, "depth_time": 2304, "depth_change": 3072}
GONE = {"streams", "rgb_channels", "extractor", "features_rate_hz", "layout", "joints", "coordinates", "region"}


def card_fields(old: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a format 2 card, from the `old` ones."""
    fields = {name: value for name, value in old.items() if name not in GONE}
    fields |= {"format_version": 2, "inputs": _inputs(old), "tracking": "trusting"}
    if old.get("region"):
        fields["zones"] = [("", old["region"], None)]
    if old["task"] == "detection" and old.get("people", 1) > 1:  # it learned from people pooled into one scene
        fields |= {"per_person": False, "credits": True}
    return fields


def weights(old: Mapping[str, np.ndarray], inputs: Mapping[str, StreamSpec]) -> dict[str, np.ndarray]:
    """The `old` arrays under their format 2 names, given the `inputs` of the new card."""
    names = list(inputs)
    rgb = [name for name in names if inputs[name].modality == "rgb"]
    prefixes = {"body_frame.": "body_frames.pose."}
    if "gate.usual_lead" in old:  # the default detector
        prefixes["pose."] = "encoders.pose."
        for number, name in enumerate(names):
            prefixes[f"features.{number}."] = f"encoders.{name}."
            prefixes[f"experts.{number}."] = f"experts.{name}."
            prefixes[f"class_heads.{number}."] = f"class_heads.{name}."
    elif rgb:
        prefixes["experts.looks."] = f"experts.{rgb[0]}."
    new: dict[str, np.ndarray] = {}
    for key, array in old.items():
        if key.startswith("standardise."):
            parts = np.split(array, np.cumsum([inputs[name].channels for name in rgb]))
            new |= {key.replace(".", f".{name}."): part for name, part in zip(rgb, parts, strict=False)}
        else:
            prefix = next((prefix for prefix in prefixes if key.startswith(prefix)), "")
            new[prefixes.get(prefix, "") + key.removeprefix(prefix)] = array
    if "offset_scales" in old:  # the papers' detectors, whose loss now keeps its state with the weights
        new["normaliser"] = np.array(100.0)
    return new


def _inputs(old: Mapping[str, Any]) -> dict[str, StreamSpec]:
    inputs = {}
    rate_hz = old.get("features_rate_hz") or RATE_HZ
    if "rgb" in old["streams"] and (extractor := old.get("extractor")) in TOKENS:
        made_by = extractor.replace("+flow", "")
        inputs["appearance"] = StreamSpec("rgb", "embedding", (TOKENS[extractor], 384), rate_hz, made_by)
        inputs["motion"] = StreamSpec("rgb", "grid", (6, 6, 6), rate_hz, "flow/1")
    elif "rgb" in old["streams"]:
        inputs["features"] = StreamSpec("rgb", "embedding", (old["rgb_channels"],), rate_hz, old.get("extractor"))
    if "pose" in old["streams"]:
        limits.JOINTS.check(len(old.get("joints") or ()))
        layout = skeleton_of(old["joints"]) if old.get("joints") else skeleton(old["layout"])
        shape = len(layout.joints), old.get("coordinates", 2)
        inputs["pose"] = StreamSpec("pose", "pose", shape, RATE_HZ, skeleton=layout)
    if "depth" in old["streams"]:
        for name, channels in DEPTH_CHANNELS.items():
            inputs[name] = StreamSpec("depth", "descriptor", (channels,), 1.0, "hog/1")
    return inputs
