"""Whether new recordings are like those a model learned from."""

import numpy as np
import torch

from halfseen.core.blocks import blocks, joined
from halfseen.core.errors import warn
from halfseen.core.recording import Track
from halfseen.core.streams import Features
from halfseen.nn.detector import Detector

USUAL_DEVIATION = (0.2, 2.5)  # of features from the training mean, in training spreads
MOST_STEPS = 2000


def warn_if_unlike(recording: str, track: Track, network: Detector) -> None:
    """Warn if the picture's streams in one `track` of that `recording` are unlike those that `network` learned."""
    squares = []
    for name, spec in network.spec.of_modality("rgb").items():
        if not isinstance(stream := track.streams.get(name), Features):
            return
        stride = len(stream.values) // MOST_STEPS + 1
        sample = joined(stream.flat[rows][::stride] for rows in blocks(stream.values)).astype(np.float32)
        standardised = network.standardiser(name)(torch.tensor(sample, device=network.device))
        squares.append(standardised.square().mean(0))
        if not 0.8 < stream.timeline.rate_hz / spec.rate_hz < 1.25:
            warn(
                f"The features are given at {stream.timeline.rate_hz:g} steps a second, unlike the "
                f"{spec.rate_hz:g} that the model learned from. Check --features-rate."
            )
    if squares and not USUAL_DEVIATION[0] < (deviation := float(torch.cat(squares).mean().sqrt())) < USUAL_DEVIATION[1]:
        warn(
            f"The features of {recording} are unlike those the model learned from: they lie {deviation:.2g} "
            "spreads from the training mean, not about 1. Use the same extractor, or label some footage like this."
        )
