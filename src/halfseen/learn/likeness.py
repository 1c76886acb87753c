"""Whether new recordings are like those a model learned from."""

import warnings

import numpy as np
import torch

from halfseen.core.errors import HalfseenWarning, Problems
from halfseen.core.recording import Recording
from halfseen.formats.model_card import Card
from halfseen.learn.signature import Signature
from halfseen.nn.detector import Detector
from halfseen.perceive.inputs import FLAGS, Source

USUAL_DEVIATION = (0.2, 2.5)  # of features from the training mean, in training spreads


def check_source(source: Source, card: Card, network: Detector, problems: Problems) -> None:
    signature = Signature(card.rgb_channels, card.extractor, card.layout, card.coordinates)
    signature.check(source, "the model learned from", problems)
    lacking = set(card.streams) - source.streams
    remedy = f"give the video, or {' and '.join(FLAGS[stream] for stream in sorted(lacking))}"
    if lacking == set(card.streams) or ("rgb" in lacking and network.needs_rgb):
        problems.append(f"{source.given.name}: the model needs {' and '.join(sorted(lacking))}; {remedy}")
    elif lacking:
        _warn(f"{source.given.name} has no {lacking.pop()}, so the model has one stream to go by; {remedy}.")


def warn_if_unlike(recording: Recording, card: Card, network: Detector) -> None:
    if not (features := recording.features) or "rgb" not in card.streams:
        return
    sample = torch.tensor(features.values[:: len(features.values) // 2000 + 1].astype(np.float32))
    deviation = float(network.standardise(sample.to(network.device)).square().mean().sqrt())
    if not USUAL_DEVIATION[0] < deviation < USUAL_DEVIATION[1]:
        _warn(
            f"The features of {recording.name} are unlike those the model learned from: they lie {deviation:.2g} "
            "spreads from the training mean, not about 1. Use the same extractor, or label some footage like this."
        )
    if card.features_rate_hz and not 0.8 < features.timeline.rate_hz / card.features_rate_hz < 1.25:
        _warn(
            f"The features are given at {features.timeline.rate_hz:g} steps a second, unlike the "
            f"{card.features_rate_hz:g} that the model learned from. Check --features-rate."
        )


def _warn(message: str) -> None:
    warnings.warn(message, HalfseenWarning, stacklevel=4)
