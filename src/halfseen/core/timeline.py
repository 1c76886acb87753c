"""The one clock. Time is seconds from the first frame, and step k is the moment k / rate."""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from halfseen.core.blocks import blocks, joined

Time = TypeVar("Time", float, np.ndarray)


@dataclass(frozen=True)
class Timeline:
    rate_hz: float

    def to_seconds(self, steps: Time) -> Time:
        return steps / self.rate_hz

    def to_steps(self, seconds: Time) -> Time:
        return seconds * self.rate_hz

    def count(self, seconds: float) -> int:
        """How many steps fall before `seconds`."""
        return max(0, math.ceil(self.to_steps(seconds) - 1e-6))

    def pool(self, values: np.ndarray, source: "Timeline", steps: int) -> np.ndarray:
        """Move `values`, whose first axis is on `source`, to this clock.

        Each step is the mean of a window centred on it, as wide as the slower clock's step. That averages a faster
        stream and interpolates a slower one. A stream that ends early holds its last value.
        """
        if source == self and len(values) >= steps:
            return values[:steps]
        half_width = max(source.rate_hz / self.rate_hz, 1) / 2

        def pooled(steps: slice) -> np.ndarray:
            centres = source.to_steps(self.to_seconds(np.arange(steps.start, steps.stop)))
            first = np.floor(centres - half_width + 0.5).astype(int)
            total = np.zeros((len(centres), *values.shape[1:]), np.float32)
            for tap in range(math.ceil(2 * half_width) + 1):
                rows = first + tap
                covered = np.minimum(rows + 0.5, centres + half_width) - np.maximum(rows - 0.5, centres - half_width)
                weights = (covered.clip(0) / (2 * half_width)).astype(np.float32)
                total += values[rows.clip(0, len(values) - 1)] * weights.reshape(-1, *[1] * (values.ndim - 1))
            return total

        return joined(map(pooled, blocks(values, count=steps)))
