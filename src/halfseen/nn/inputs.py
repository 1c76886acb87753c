"""What the data decide about a network."""

from collections.abc import Mapping
from dataclasses import dataclass

from halfseen.core.recording import POSE
from halfseen.core.skeleton import Skeleton
from halfseen.core.streams import StreamSpec


@dataclass(frozen=True)
class InputSpec:
    classes: int
    streams: Mapping[str, StreamSpec]
    people: int = 1  # usually in one track at once
    longest_steps: float = 64  # the longest labelled action
    usual_steps: float | None = None  # the median action, if one follows another without gaps or overlaps

    def of_kind(self, *kinds: str) -> dict[str, StreamSpec]:
        return {name: spec for name, spec in self.streams.items() if spec.kind in kinds}

    def of_modality(self, modality: str) -> dict[str, StreamSpec]:
        return {name: spec for name, spec in self.streams.items() if spec.modality == modality}

    @property
    def rgb_channels(self) -> int:
        return sum(spec.channels for spec in self.of_modality("rgb").values())

    @property
    def skeleton(self) -> Skeleton | None:
        """Of the bodies."""
        return self.streams[POSE].skeleton if POSE in self.streams else None

    @property
    def coordinates(self) -> int:
        return self.streams[POSE].shape[-1]

    @property
    def pose_channels(self) -> int:
        return self.streams[POSE].channels if POSE in self.streams else 0
