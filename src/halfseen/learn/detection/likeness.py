"""Whether new recordings are like those a model learned from."""

import numpy as np
import torch

from halfseen.core.blocks import blocks, joined
from halfseen.core.errors import warn
from halfseen.core.recording import Recording
from halfseen.formats.model_card import Card
from halfseen.nn.detector import Detector

USUAL_DEVIATION = (0.2, 2.5)  # of features from the training mean, in training spreads


def warn_if_unlike(recording: Recording, card: Card, network: Detector) -> None:
    if not (features := recording.features) or "rgb" not in card.streams:
        return
    stride = len(features.values) // 2000 + 1
    sample = torch.tensor(
        joined(features.values[rows][::stride] for rows in blocks(features.values)).astype(np.float32)
    )
    deviation = float(network.standardise(sample.to(network.device)).square().mean().sqrt())
    if not USUAL_DEVIATION[0] < deviation < USUAL_DEVIATION[1]:
        warn(
            f"The features of {recording.name} are unlike those the model learned from: they lie {deviation:.2g} "
            "spreads from the training mean, not about 1. Use the same extractor, or label some footage like this."
        )
    if card.features_rate_hz and not 0.8 < features.timeline.rate_hz / card.features_rate_hz < 1.25:
        warn(
            f"The features are given at {features.timeline.rate_hz:g} steps a second, unlike the "
            f"{card.features_rate_hz:g} that the model learned from. Check --features-rate."
        )
