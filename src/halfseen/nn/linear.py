"""A linear expert on a fixed descriptor, solved in closed form."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from halfseen.core.streams import StreamSpec
from halfseen.nn.classifier import Clip, Expert, Labelled
from halfseen.nn.inputs import InputSpec
from halfseen.nn.loop import TrainContext

RIDGE = 0.3  # in units of a descriptor's mean squared length
SHARPNESS = 8.0  # from the scale of one-hot targets to that of logits


class LinearExpert(Expert):
    """Ridge regression on the classes. `describe` gives a clip's parts, of these `sizes`, which count equally."""

    weight: Tensor
    bias: Tensor

    def __init__(
        self, spec: InputSpec, stream: str, describe: Callable[[Clip], Sequence[np.ndarray]], sizes: Sequence[int]
    ) -> None:
        super().__init__(spec)
        self.stream = stream
        self.describe = describe
        self.sizes = list(sizes)
        self.register_buffer("weight", torch.zeros(sum(sizes), spec.classes))
        self.register_buffer("bias", torch.zeros(spec.classes))

    def fit(self, train: Labelled, validation: Labelled, context: TrainContext) -> None:
        if len(train := train.having(self.stream)) < 2:
            return
        x = self._described(train.clips).double()
        y = F.one_hot(self.tensor(train.classes), self.spec.classes).double()
        mean = x.mean(0)
        parts = x.var(0).split(self.sizes)
        scale = torch.cat([(part.sum() * len(parts) + 1e-12).rsqrt().expand(len(part)) for part in parts])
        x = (x - mean) * scale
        y = y - y.mean(0)
        wide = x.shape[1] > len(x)
        gram = x @ x.T if wide else x.T @ x
        gram.diagonal().add_(RIDGE)
        weight = x.T @ torch.linalg.solve(gram, y) if wide else torch.linalg.solve(gram, x.T @ y)
        self.weight.copy_(weight := SHARPNESS * scale[:, None] * weight)
        self.bias.copy_(-mean @ weight)

    def logits(self, clips: Sequence[Clip]) -> Tensor:
        return self._described(clips) @ self.weight + self.bias

    def _described(self, clips: Sequence[Clip]) -> Tensor:
        return self.tensor([np.concatenate(self.describe(clip)) for clip in clips]).float()


def linear_expert(spec: InputSpec, names: Sequence[str]) -> LinearExpert:
    """For the streams of these `names`, which come and go together. Each is summed up as suits its kind."""
    parts = [_summary(spec.streams[name]) for name in names]

    def describe(clip: Clip) -> Sequence[np.ndarray]:
        return [summarise(clip.values(name)) for name, (summarise, _) in zip(names, parts, strict=True)]

    return LinearExpert(spec, names[0], describe, [size for _, sizes in parts for size in sizes])


def _summary(stream: StreamSpec) -> tuple[Callable[[np.ndarray], np.ndarray], list[int]]:
    """A function from steps x channels to one vector, and the sizes of that vector's parts."""
    if stream.kind == "descriptor":
        return np.ravel, [stream.channels]
    if stream.kind == "grid":
        return _pattern, [3 * stream.channels]
    if len(stream.shape) == 2:  # an image model's tokens change little within a clip
        return lambda values: values.mean(0, np.float32), [stream.shape[1]] * stream.shape[0]
    return _in_thirds, [3 * stream.channels]


def _pattern(grid: np.ndarray) -> np.ndarray:
    """Whatever its strength. The first step has no picture before it."""
    pattern = _in_thirds(grid[min(1, len(grid) - 1) :])
    return np.asarray(pattern / (np.linalg.norm(pattern) or 1))


def _in_thirds(values: np.ndarray) -> np.ndarray:
    """Means around the start, middle and end, end to end."""
    thirds = 3 * (np.arange(len(values)) + 0.5) / len(values) - 0.5
    weights = (1 - np.abs(thirds - np.arange(3)[:, None])).clip(1e-3).astype(np.float32)
    return np.ravel(weights / weights.sum(1, keepdims=True) @ values)
