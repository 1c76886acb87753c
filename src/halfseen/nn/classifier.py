"""What every clip classifier takes, and what it offers to training and prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
import torch
from torch import Tensor, nn

from halfseen.core.recording import DepthDescriptors, Poses, Recording
from halfseen.nn.detector import Shape
from halfseen.nn.loop import Course

MOST_PEOPLE = 2
CLIPS_AT_ONCE = 64


@dataclass(frozen=True)
class Clip:
    """A stream in which nothing is seen is None."""

    rgb: np.ndarray | None = None  # steps x channels
    poses: Poses | None = None  # of the best-seen people, in the frames that have somebody
    depth: DepthDescriptors | None = None

    @classmethod
    def of(cls, recording: Recording) -> "Clip":
        features, poses = recording.features, recording.poses
        rgb = None if not features else features.values if features.seen is None else features.values[features.seen]
        return cls(
            np.array(rgb) if rgb is not None and rgb.any() else None,
            poses.trimmed(MOST_PEOPLE) if poses and poses.confidence.any() else None,
            recording.depth,
        )

    @property
    def features(self) -> np.ndarray:
        assert self.rgb is not None
        return self.rgb

    @property
    def descriptors(self) -> DepthDescriptors:
        assert self.depth
        return self.depth

    @property
    def streams(self) -> set[str]:
        parts = {"rgb": self.rgb, "pose": self.poses, "depth": self.depth}
        return {stream for stream, part in parts.items() if part is not None}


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

    def batches(self, size: int, rng: np.random.Generator) -> Iterator["Labelled"]:
        rows = chain.from_iterable(rng.permutation(len(self)) for _ in count())
        while True:
            yield self[np.array([*islice(rows, size)])]


class Classifier(nn.Module):
    """Calling it on clips gives clips x classes logits. With nothing to go by, all classes get the same."""

    anchor: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.register_buffer("anchor", torch.zeros(0), persistent=False)

    @property
    def device(self) -> torch.device:
        return self.anchor.device

    def tensor(self, values: np.ndarray | Sequence[np.ndarray]) -> Tensor:
        return torch.as_tensor(np.asarray(values), device=self.device)

    def fit(self, kept: Labelled, held: Labelled, course: Course) -> None:
        raise NotImplementedError

    def held_out_top1(self, held: Labelled) -> float | None:
        """After `fit`."""
        return float(np.mean(self.log_chances(held.clips).argmax(1).cpu().numpy() == held.classes)) if held else None

    @torch.no_grad()
    def log_chances(self, clips: Sequence[Clip]) -> Tensor:
        parts = [self(clips[first : first + CLIPS_AT_ONCE]) for first in range(0, len(clips), CLIPS_AT_ONCE)]
        return torch.cat([self.anchor.view(0, self.shape.classes), *parts]).log_softmax(1)


class Expert(Classifier):
    """A classifier of one stream."""

    stream: str

    def forward(self, clips: Sequence[Clip]) -> Tensor:
        logits = torch.zeros(len(clips), self.shape.classes, device=self.device)
        if rows := [row for row, clip in enumerate(clips) if self.stream in clip.streams]:
            logits[rows] = self.logits([clips[row] for row in rows]).float()
        return logits

    def logits(self, clips: Sequence[Clip]) -> Tensor:
        """For clips that all have the stream."""
        raise NotImplementedError
