"""What a model relied on, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from halfseen.core.blocks import by_blocks
from halfseen.core.coverage import contains
from halfseen.core.recording import POSE
from halfseen.core.timeline import Timeline
from halfseen.inference.decoding import windows
from halfseen.nn.detector import Detector
from halfseen.nn.steps import Steps, batch_of


@dataclass(frozen=True)
class Trust:
    """`steps` has time, confidence, occluded, gate and attention. What a method does not have is NaN."""

    video: str
    steps: pd.DataFrame
    found: pd.DataFrame

    @property
    def attention_drop(self) -> float:
        """How much less attention occluded steps get than the others, as a fraction."""
        return self._drop("attention")

    @property
    def gate_drop(self) -> float:
        return self._drop("gate")

    def _drop(self, column: str) -> float:
        values = self.steps[column]
        occluded = self.steps.occluded
        return float(1 - values[occluded].mean() / values[~occluded].mean())


def trust_by_step(
    network: Detector, tracks: Sequence[tuple[Steps, float, np.ndarray]], timeline: Timeline, duration_s: float
) -> pd.DataFrame:
    """The mean over `tracks`: each is its steps, its start in seconds, and the spans for which it answers."""
    times_s = timeline.to_seconds(np.arange(max(1, timeline.count(duration_s))))
    totals = np.zeros((len(times_s), 3))
    counts = np.zeros((len(times_s), 1))
    for steps, start_s, spans_s in tracks:
        rows = round(timeline.to_steps(start_s)) + np.arange(len(steps))
        answers = contains(spans_s, timeline.to_seconds(rows)) & (rows < len(times_s))
        totals[rows[answers]] += _of_track(network, steps)[answers]
        counts[rows[answers]] += 1
    confidence, gate, attention = (totals / counts.clip(1)).T
    occluded = confidence < confidence.mean() / 2  # the rule of the Gated SRM paper, section 5.3.1
    columns = {"time": times_s, "confidence": confidence, "occluded": occluded, "gate": gate, "attention": attention}
    return pd.DataFrame(columns)


@torch.inference_mode()
def _of_track(network: Detector, steps: Steps) -> np.ndarray:
    gate, attention = np.full((2, len(steps)), np.nan)
    for window, first, core in windows(network, steps):
        batch = batch_of([[window]], network.device)
        for series, values in ((gate, network(batch).gate), (attention, network.attention(batch))):
            if values is not None:
                series[first:][core] = values[0, core].cpu().numpy()
    confidence = by_blocks(lambda trust: trust.mean(2).max(1), steps.streams[POSE].confidence)
    return np.c_[confidence, gate, attention]
