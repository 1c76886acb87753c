"""A job for the extractors: some steps of a video, and their place in the cache."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from halfseen.core.recording import Poses
from halfseen.core.region import Region
from halfseen.formats.video import FrameFolder, Video
from halfseen.perceive.cache import Entry, content_digest
from halfseen.perceive.identity import TIMELINE, Extractor
from halfseen.perceive.inputs import Source
from halfseen.perceive.occluders import Occluder, Occlusion


@dataclass(frozen=True, eq=False)
class Film:
    """An occluded film needs the clear one's poses, to know where people are."""

    video: Video
    region: Region | None
    steps: range
    extractor: Extractor
    wants_features: bool
    occlusion: Occlusion | None = None
    clear_poses: Poses | None = None

    @classmethod
    def of(cls, source: Source, streams: Collection[str]) -> "Film | None":
        """The whole video, if it has to supply one of `streams`."""
        wants_features = "rgb" in streams and not source.given.features
        if not source.video or not (wants_features or ("pose" in streams and not source.given.poses)):
            return None
        return cls(source.video, source.region, source.video.steps(TIMELINE), source.extractor, wants_features)

    @cached_property
    def content(self) -> str:
        return content_digest(*self.video.files)

    def entry(self) -> Entry:
        rate = [self.video.fps] if isinstance(self.video, FrameFolder) else []
        settings = self.region, self.steps, self.occlusion, *rate
        return Entry(self.content, self.extractor.name, self.wants_features, *settings)

    def occluder(self) -> Occluder | None:
        if not (self.occlusion and self.clear_poses):
            return None
        return Occluder(self.occlusion, self.clear_poses, film=int(self.content[:8], 16))
