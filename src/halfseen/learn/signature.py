"""The kind of streams a model takes, and whether a recording's are of that kind."""

from dataclasses import dataclass
from typing import Any

from halfseen.core.errors import Problems
from halfseen.core.skeleton import CUSTOM, Skeleton, skeleton
from halfseen.perceive import identity
from halfseen.perceive.inputs import Source

LEAST_SHARED = 0.5  # of the smaller layout's joints, for one layout to stand in for another


@dataclass(frozen=True)
class Signature:
    """Known before any video is watched. A stream that is absent has no channels, or no skeleton."""

    rgb_channels: int = 0
    extractor: str | None = None
    skeleton: Skeleton | None = None
    coordinates: int = 2

    @classmethod
    def of(cls, source: Source, streams: set[str]) -> "Signature":
        features, poses, streams = source.given.features, source.given.poses, streams & source.streams
        ours = source.extractor
        rgb = (features.values.shape[1], features.extractor) if features else (ours.channels, ours.name)
        pose = (poses.skeleton, poses.keypoints.shape[-1]) if poses else (skeleton(identity.LAYOUT), 2)
        return cls(*(rgb if "rgb" in streams else (0, None)), *(pose if "pose" in streams else (None, 2)))

    def card_fields(self) -> dict[str, Any]:
        layout = self.skeleton and self.skeleton.name
        joints = list(self.skeleton.joints) if self.skeleton and layout == CUSTOM else None
        fields = {"rgb_channels": self.rgb_channels, "extractor": self.extractor, "coordinates": self.coordinates}
        return {**fields, "layout": layout, "joints": joints}

    def check(self, source: Source, owner: str, problems: Problems) -> None:
        """`owner` says whose streams these are, as in "the model learned from"."""
        name, theirs = source.given.name, Signature.of(source, {"rgb", "pose"})
        if self.rgb_channels and theirs.rgb_channels:
            other_extractor = self.extractor and theirs.extractor and self.extractor != theirs.extractor
            if self.rgb_channels != theirs.rgb_channels or other_extractor:
                problems.append(
                    f"{name}: it has {theirs._features()}, but {owner} {self._features()}; "
                    "give features of that kind, as steps x channels and not transposed, or train on these"
                )
        if (
            self.skeleton
            and theirs.skeleton
            and (self.skeleton, self.coordinates) != (theirs.skeleton, theirs.coordinates)
        ):
            shared = sum(map(bool, self.skeleton.sources_in(theirs.skeleton)))
            fewest = LEAST_SHARED * min(len(self.skeleton.joints), len(theirs.skeleton.joints))
            if self.coordinates != theirs.coordinates or shared < fewest:
                problems.append(
                    f"{name}: it has {theirs.coordinates}D {theirs.skeleton.name} poses, but {owner} "
                    f"{self.coordinates}D {self.skeleton.name}, and they share {shared} joints; "
                    "give that kind with --pose, or train on these"
                )

    def _features(self) -> str:
        return f"{self.rgb_channels} feature channels from {self.extractor or '--features'}"
