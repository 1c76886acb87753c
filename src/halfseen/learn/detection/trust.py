"""What a model relied on, step by step."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from halfseen.core.blocks import by_blocks
from halfseen.learn.detection.detect import windows
from halfseen.learn.detection.steps import Steps, batch_of
from halfseen.nn.detector import Detector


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
        values, occluded = self.steps[column], self.steps.occluded
        return float(1 - values[occluded].mean() / values[~occluded].mean())


@torch.inference_mode()
def trust_by_step(network: Detector, steps: Steps, times_s: np.ndarray) -> pd.DataFrame:
    gate, attention = np.full((2, len(steps)), np.nan)
    for window, first, core in windows(network, steps):
        batch = batch_of([[window]], network.device)
        for series, values in ((gate, network(batch).gate), (attention, network.attention(batch))):
            if values is not None:
                series[first:][core] = values[0, core].cpu().numpy()
    confidence = by_blocks(lambda trust: trust.mean(2).max(1), steps.confidence)
    occluded = confidence < confidence.mean() / 2  # the rule of the Gated SRM paper, section 5.3.1
    columns = {"time": times_s, "confidence": confidence, "occluded": occluded, "gate": gate, "attention": attention}
    return pd.DataFrame(columns)
