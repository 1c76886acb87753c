"""Appearance and motion side by side in one array, as `extract -o` writes them. Only this module knows the order."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from halfseen.core.blocks import by_blocks
from halfseen.core.streams import Features, Stream, StreamSpec
from halfseen.extraction.streams.appearance import CLIP_TOKENS, appearance_spec
from halfseen.extraction.streams.motion import Motion

OWN = "features"  # the name of a user's own array
PARTS = ("appearance", "motion")
ENDING = f"+{Motion.spec.made_by}"


def specs_of(extractor: str | None, channels: int, rate_hz: float) -> dict[str, StreamSpec]:
    """The streams in an array of so many `channels`, whose note names this `extractor`."""
    model = (extractor or "").removesuffix(ENDING)
    width, odd = divmod(channels - Motion.spec.channels, CLIP_TOKENS if model.endswith("-parts") else 1)
    if not extractor or model == extractor or width < 1 or odd:
        return {OWN: StreamSpec("rgb", "embedding", (channels,), rate_hz, extractor)}
    specs = {"appearance": appearance_spec(model, width), "motion": Motion.spec}
    return {name: replace(spec, rate_hz=rate_hz) for name, spec in specs.items()}


def split(features: Features, specs: Mapping[str, StreamSpec] | None = None) -> dict[str, Features]:
    """The streams of `specs`, or else those that its note tells of. A step whose embedding is all 0 was blank."""
    specs = specs or specs_of(features.extractor, features.flat.shape[1], features.timeline.rate_hz)
    parts = np.split(features.flat, np.cumsum([spec.channels for spec in specs.values()])[:-1], 1)
    confidence = by_blocks(lambda block: block.any(1), parts[0]) if len(parts) > 1 else features.confidence
    return {
        name: replace(Features.of(spec, part, confidence), timeline=features.timeline, clarity=features.clarity)
        for (name, spec), part in zip(specs.items(), parts, strict=True)
    }


def joined(streams: Mapping[str, Stream]) -> Features:
    """The appearance and motion among `streams`, or else the user's own array."""
    if isinstance(own := streams.get(OWN), Features):
        return own
    appearance = streams["appearance"]
    motion = streams["motion"]
    assert isinstance(appearance, Features) and isinstance(motion, Features) and appearance.extractor
    values = by_blocks(lambda *parts: np.hstack(parts), appearance.flat, motion.flat)
    extractor = appearance.extractor.rpartition("/")[0] + ENDING
    return Features(values, appearance.timeline, extractor, appearance.confidence, appearance.clarity)


def is_exchangeable(given: Mapping[str, StreamSpec], wanted: Mapping[str, StreamSpec]) -> bool:
    """Whether one is an array without its note and the other is our streams, with as many channels."""
    arrays = [specs[OWN] for specs in (given, wanted) if OWN in specs and specs[OWN].made_by is None]
    ours = [specs for specs in (given, wanted) if set(PARTS) <= specs.keys()]
    return bool(arrays and ours) and arrays[0].channels == ours[0]["appearance"].channels + Motion.spec.channels
