"""A linear expert on a fixed descriptor, solved in closed form."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from halfseen.nn.classifier import Clip, Expert, Labelled
from halfseen.nn.detector import Shape
from halfseen.nn.loop import Course
from halfseen.perceive.identity import LOOK_CHANNELS

RIDGE = 0.3  # in units of a descriptor's mean squared length
SHARPNESS = 8.0  # from the scale of one-hot targets to that of logits


class LinearExpert(Expert):
    """Ridge regression on the classes. `describe` gives a clip's parts, of these `sizes`, which count equally."""

    weight: Tensor
    bias: Tensor

    def __init__(
        self, shape: Shape, stream: str, describe: Callable[[Clip], Sequence[np.ndarray]], sizes: Sequence[int]
    ) -> None:
        super().__init__(shape)
        self.stream, self.describe, self.sizes = stream, describe, list(sizes)
        self.register_buffer("weight", torch.zeros(sum(sizes), shape.classes))
        self.register_buffer("bias", torch.zeros(shape.classes))

    def fit(self, kept: Labelled, held: Labelled, course: Course) -> None:
        if len(kept := kept.having(self.stream)) < 2:
            return
        x, y = self._described(kept.clips).double(), F.one_hot(self.tensor(kept.classes), self.shape.classes).double()
        mean, parts = x.mean(0), x.var(0).split(self.sizes)
        scale = torch.cat([(part.sum() * len(parts) + 1e-12).rsqrt().expand(len(part)) for part in parts])
        x, y, wide = (x - mean) * scale, y - y.mean(0), x.shape[1] > len(x)
        gram = x @ x.T if wide else x.T @ x
        gram.diagonal().add_(RIDGE)
        weight = x.T @ torch.linalg.solve(gram, y) if wide else torch.linalg.solve(gram, x.T @ y)
        self.weight.copy_(weight := SHARPNESS * scale[:, None] * weight)
        self.bias.copy_(-mean @ weight)

    def logits(self, clips: Sequence[Clip]) -> Tensor:
        return self._described(clips) @ self.weight + self.bias

    def _described(self, clips: Sequence[Clip]) -> Tensor:
        return self.tensor([np.concatenate(self.describe(clip)) for clip in clips]).float()


def looks_expert(shape: Shape) -> LinearExpert:
    """Our looks change little within a clip. A user's own features may be of any kind, so their trend counts too."""
    channels = shape.rgb_channels - shape.motion_channels
    parts = max(1, channels // LOOK_CHANNELS) if shape.motion_channels else 0

    def describe(clip: Clip) -> Sequence[np.ndarray]:
        looks = clip.features[:, :channels]
        return [looks.mean(0, np.float32)] if parts else [_in_thirds(looks)]

    return LinearExpert(shape, "rgb", describe, [channels // parts] * parts if parts else [3 * channels])


def motion_expert(shape: Shape) -> LinearExpert:
    def describe(clip: Clip) -> Sequence[np.ndarray]:
        motion = _in_thirds(clip.features[min(1, len(clip.features) - 1) :, -shape.motion_channels :])
        return [motion / (np.linalg.norm(motion) or 1)]

    return LinearExpert(shape, "rgb", describe, [3 * shape.motion_channels])


def _in_thirds(values: np.ndarray) -> np.ndarray:
    """Means around the start, middle and end, end to end."""
    thirds = 3 * (np.arange(len(values)) + 0.5) / len(values) - 0.5
    weights = (1 - np.abs(thirds - np.arange(3)[:, None])).clip(1e-3).astype(np.float32)
    return np.ravel(weights / weights.sum(1, keepdims=True) @ values)
