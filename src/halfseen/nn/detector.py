"""What every detector offers to training and prediction."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from halfseen.nn.batch import Actions, Batch, Candidates
from halfseen.nn.body import BodyFrame
from halfseen.nn.inputs import InputSpec
from halfseen.nn.layers import Standardise, masked
from halfseen.nn.steps import Example, Sample, batch_of

PADDING_MULTIPLE = 32  # every new length costs the processor's kernels a set-up


class Detector(nn.Module):
    soft_nms_sigma = 0.5
    needs_rgb = True  # whether a model that learned from RGB is lost without it
    bf16 = False  # whether its matrices are large enough to gain from it
    window_steps = 2304  # the most that it takes of a long recording at once
    reach_steps: int  # context to give each side of a window, a multiple of its coarsest stride

    def __init__(self, spec: InputSpec) -> None:
        super().__init__()
        self.spec = spec
        self.standardise = nn.ModuleDict()  # of each stream that is not a pose
        self.body_frames = nn.ModuleDict()  # of each that is
        for name, stream in spec.streams.items():
            if stream.skeleton:
                self.body_frames[name] = BodyFrame(stream.skeleton)
            else:
                self.standardise[name] = Standardise(stream.channels, one_unit=stream.kind != "signal")

    @property
    def device(self) -> torch.device:
        return next(self.buffers()).device

    def observe(self, batch: Batch) -> None:
        """Take the statistics of the inputs from a sample of the training recordings."""
        for name, (values, confidence) in batch.streams.items():
            if name in self.body_frames:
                self.body_frame(name).observe(values, confidence)
            else:
                self.standardiser(name).observe(values[confidence > 0])

    def standardiser(self, name: str) -> Standardise:
        layer = self.standardise[name]
        assert isinstance(layer, Standardise)
        return layer

    def body_frame(self, name: str) -> BodyFrame:
        layer = self.body_frames[name]
        assert isinstance(layer, BodyFrame)
        return layer

    def standardised(self, batch: Batch, name: str) -> Tensor:
        """The values of one stream, and 0 where it is unseen."""
        values, confidence = batch.streams[name]
        return masked(self.standardise[name](values), confidence)

    def attention(self, batch: Batch) -> Tensor | None:
        """Batch x steps: the attention that each step's pose receives, where the method has such a thing."""
        return None

    def loss(self, batch: Batch, actions: list[Actions]) -> Tensor:
        raise NotImplementedError

    def losses(self, batches: Iterable[list[Sample]]) -> Callable[[], Tensor]:
        """A function that gives the loss of the next of the `batches`."""
        upcoming = iter(batches)

        def loss() -> Tensor:
            pieces, actions = zip(*next(upcoming), strict=True)
            return self.loss(batch_of(pieces, self.device, PADDING_MULTIPLE), list(actions))

        return loss

    def candidates(self, scores: np.ndarray, spans: np.ndarray, proposing: np.ndarray) -> Candidates:
        """Actions, before suppression, from a window's points x classes scores and spans. Only some points propose."""
        raise NotImplementedError


class Segmenter(Detector):
    """A detector that gives each moment one class at most. Its points are the steps, and its output has boundaries."""

    is_live = False  # whether what it is shown is a camera's latest steps, whose ends are not those of the work

    def segments(self, scores: np.ndarray, boundaries: np.ndarray) -> Candidates:
        """The actions of a whole track in order of time, from its steps x classes `scores` and its `boundaries`."""
        raise NotImplementedError


class Validator(Protocol):
    """Tries a network on the validation examples. Calibration and threshold come from the best that it was shown."""

    @property
    def best(self) -> Detector | None: ...

    def __call__(self, network: Detector) -> None: ...


class Dataset(NamedTuple):
    """What a detector's recipe learns from."""

    train: list[Example]
    validation: list[Example]
    everything: list[Example]  # both, without the cuts between them
    validate: Validator


class Fitted(NamedTuple):
    network: Detector
    updates: int
