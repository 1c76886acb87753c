"""Whether new recordings are like those a model learned from."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import torch

from halfseen.core.blocks import blocks, joined
from halfseen.core.errors import warn
from halfseen.core.recording import Track
from halfseen.core.segments import lengths, merged
from halfseen.core.streams import Features
from halfseen.nn.detector import Detector

USUAL_DEVIATION = (0.2, 2.5)  # of features from the training mean, in training spreads
MOST_STEPS = 2000
MUCH_UNEXPLAINED = 0.25  # of a recording, beyond the share that the labels left without an action


def warn_if_unlike(recording: str, track: Track, network: Detector) -> None:
    """Warn if the picture's streams in one `track` of that `recording` are unlike those that `network` learned."""
    squares = []
    for name, spec in network.spec.of_modality("rgb").items():
        if not isinstance(stream := track.streams.get(name), Features):
            return
        seen = np.arange(len(stream.values)) if stream.confidence is None else np.flatnonzero(stream.confidence)
        chosen = seen[:: len(seen) // MOST_STEPS + 1]
        sample = joined(stream.flat[chosen[rows]] for rows in blocks(stream.values, count=len(chosen)))
        if not len(sample):
            return
        standardised = network.standardiser(name)(torch.tensor(sample.astype(np.float32), device=network.device))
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


def explained_share(actions: pd.DataFrame, duration_s: float, points: Collection[str] = ()) -> float:
    """The share of `duration_s` in which any of the `actions` goes on. The classes in `points` take no time."""
    actions = actions[~actions.label.isin(list(points))]
    spans_s = actions[["start", "end"]].to_numpy(float)
    explained_s = sum(lengths(merged(spans_s[rows])).sum() for rows in actions.groupby("video").indices.values())
    return min(1.0, round(float(explained_s) / max(duration_s, 1e-9), 3))


def warn_if_unexplained(shares: Mapping[str, float], usual: float) -> None:
    """Warn of recordings whose explained `shares` fall far short of the `usual` one, which is that of the labels."""
    short = {name: share for name, share in shares.items() if share < usual - MUCH_UNEXPLAINED}
    if short:
        worst = min(short, key=short.__getitem__)
        more = f" So it is with {len(short) - 1} more." if len(short) > 1 else ""
        warn(
            f"{1 - short[worst]:.0%} of {worst} is unexplained: no action was found there, against {1 - usual:.0%} of "
            f"the labelled time.{more} Unless that was a break, actions were missed; label some footage like this."
        )
