"""What every clip classifier takes, and what it offers to training and prediction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from halfseen.core.errors import InputError
from halfseen.core.recording import POSE, Recording
from halfseen.core.streams import Poses
from halfseen.nn.inputs import InputSpec
from halfseen.nn.loop import TrainContext

MOST_PEOPLE = 2
CLIPS_AT_ONCE = 64


@dataclass(frozen=True)
class Clip:
    """The streams in which anything is seen, and only the steps in which it is."""

    streams: Mapping[str, np.ndarray | Poses]  # steps x channels, or the poses of the best-seen people

    @classmethod
    def of(cls, recording: Recording) -> "Clip":
        track, *others = recording.tracks(per_person=False)
        if others:
            raise InputError("a clip has one class, so it can have only one zone; give one --zone or --region")
        streams: dict[str, np.ndarray | Poses] = {}
        for name, stream in track.streams.items():
            if isinstance(stream, Poses):
                if stream.confidence.any():
                    streams[name] = stream.trimmed(MOST_PEOPLE)
                continue
            values = stream.flat if stream.confidence is None else stream.flat[stream.confidence > 0]
            if values.any():
                streams[name] = np.array(values)
        return cls(streams)

    @property
    def poses(self) -> Poses | None:
        poses = self.streams.get(POSE)
        return poses if isinstance(poses, Poses) else None

    def values(self, name: str) -> np.ndarray:
        values = self.streams[name]
        assert isinstance(values, np.ndarray)
        return values


@dataclass(frozen=True)
class Labelled:
    clips: Sequence[Clip]
    classes: np.ndarray

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, rows: np.ndarray) -> "Labelled":
        return Labelled([self.clips[row] for row in np.arange(len(self))[rows]], self.classes[rows])

    def __add__(self, other: "Labelled") -> "Labelled":
        return Labelled([*self.clips, *other.clips], np.r_[self.classes, other.classes])

    def having(self, stream: str) -> "Labelled":
        return self[np.array([stream in clip.streams for clip in self.clips], bool)]

    def batches(self, size: int, context: TrainContext) -> Iterator["Labelled"]:
        order = context.shuffled(len(self))
        return iter(lambda: self[np.array(order.take(size))], None)


class Classifier(nn.Module):
    """Calling it on clips gives clips x classes logits. With nothing to go by, all classes get the same."""

    anchor: Tensor

    def __init__(self, spec: InputSpec) -> None:
        super().__init__()
        self.spec = spec
        self.register_buffer("anchor", torch.zeros(0), persistent=False)

    @property
    def device(self) -> torch.device:
        return self.anchor.device

    def tensor(self, values: np.ndarray | Sequence[np.ndarray]) -> Tensor:
        return torch.as_tensor(np.asarray(values), device=self.device)

    def fit(self, train: Labelled, validation: Labelled, context: TrainContext) -> None:
        raise NotImplementedError

    def held_out_top1(self, validation: Labelled) -> float | None:
        """After `fit`."""
        return (
            float(np.mean(self.log_probabilities(validation.clips).argmax(1).cpu().numpy() == validation.classes))
            if validation
            else None
        )

    @torch.no_grad()
    def log_probabilities(self, clips: Sequence[Clip]) -> Tensor:
        parts = [self(clips[first : first + CLIPS_AT_ONCE]) for first in range(0, len(clips), CLIPS_AT_ONCE)]
        return torch.cat([self.anchor.view(0, self.spec.classes), *parts]).log_softmax(1)


class Expert(Classifier):
    """A classifier of one stream."""

    stream: str  # its name

    def forward(self, clips: Sequence[Clip]) -> Tensor:
        logits = torch.zeros(len(clips), self.spec.classes, device=self.device)
        if rows := [row for row, clip in enumerate(clips) if self.stream in clip.streams]:
            logits[rows] = self.logits([clips[row] for row in rows]).float()
        return logits

    def logits(self, clips: Sequence[Clip]) -> Tensor:
        """For clips that all have the stream."""
        raise NotImplementedError
