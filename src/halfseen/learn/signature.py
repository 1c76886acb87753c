"""The kind of streams a model takes, and whether a recording's are of that kind."""

from dataclasses import dataclass

from halfseen.core.errors import Problems
from halfseen.perceive import identity
from halfseen.perceive.inputs import Source


@dataclass(frozen=True)
class Signature:
    """Known before any video is watched. A stream that is absent has no channels, or no layout."""

    rgb_channels: int = 0
    extractor: str | None = None
    layout: str | None = None
    coordinates: int = 2

    @classmethod
    def of(cls, source: Source, streams: set[str]) -> "Signature":
        features, poses, streams = source.given.features, source.given.poses, streams & source.streams
        rgb = (features.values.shape[1], features.extractor) if features else (identity.CHANNELS, identity.EXTRACTOR)
        pose = (poses.skeleton.name, poses.keypoints.shape[-1]) if poses else (identity.LAYOUT, 2)
        return cls(*(rgb if "rgb" in streams else (0, None)), *(pose if "pose" in streams else (None, 2)))

    def check(self, source: Source, owner: str, problems: Problems) -> None:
        """`owner` says whose streams these are, as in "the model learned from"."""
        name, theirs = source.given.name, Signature.of(source, {"rgb", "pose"})
        if self.rgb_channels and theirs.rgb_channels:
            other_extractor = self.extractor and theirs.extractor and self.extractor != theirs.extractor
            if self.rgb_channels != theirs.rgb_channels or other_extractor:
                problems.append(
                    f"{name}: it has {theirs._features()}, but {owner} {self._features()}; "
                    "give features of that kind, as steps x channels, or train on these"
                )
        if self.layout and theirs.layout and self._poses() != theirs._poses():
            problems.append(
                f"{name}: it has {theirs._poses()}, but {owner} {self._poses()}; "
                "give that kind with --pose, or train on these"
            )

    def _features(self) -> str:
        return f"{self.rgb_channels} feature channels from {self.extractor or '--features'}"

    def _poses(self) -> str:
        return f"{self.coordinates}D {self.layout} poses"
