"""A recording is a set of tracks, and a track is a set of named streams."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from halfseen.core.streams import Poses, Stream

POSE = "pose"  # the name of the stream that holds bodies


@dataclass(frozen=True)
class Track:
    """The whole scene, a zone, or one stay of a person or animal. Somebody who comes back has the same name again."""

    name: str  # "" for the scene, and a number for somebody who has no other. It never passes to anybody else.
    duration_s: float
    streams: Mapping[str, Stream] = field(default_factory=dict)
    start_s: float = 0.0  # in the recording. The streams' clocks count from here.

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    @property
    def poses(self) -> Poses | None:
        poses = self.streams.get(POSE)
        return poses if isinstance(poses, Poses) else None

    @property
    def modalities(self) -> set[str]:
        return {stream.spec.modality for stream in self.streams.values()}


@dataclass(frozen=True)
class Recording:
    """A video, a clip, or the files that stand for one."""

    name: str
    scene: Track  # everybody at once
    accompanied: tuple[Track, ...] = ()  # people who share the picture with others, so need streams of their own
    unaccompanied: tuple[Track, ...] = ()  # the rest, whom the scene's streams show; these hold only poses
    zones: tuple[Track, ...] = ()  # if there are any, the scene holds only poses

    @classmethod
    def of(cls, name: str, duration_s: float, streams: Mapping[str, Stream]) -> "Recording":
        """A recording with only a scene."""
        return cls(name, Track("", duration_s, streams))

    @property
    def duration_s(self) -> float:
        return self.scene.duration_s

    @property
    def poses(self) -> Poses | None:
        """Everybody's."""
        return self.scene.poses

    @property
    def people(self) -> tuple[Track, ...]:
        return self.accompanied + self.unaccompanied

    def tracks(self, per_person: bool) -> tuple[Track, ...]:
        """Those in which to look for actions. With `per_person`, the scene answers only while the others are away."""
        return self.zones or ((*self.accompanied, self.scene) if per_person else (self.scene,))

    def with_streams(self, change: Callable[[Mapping[str, Stream]], Mapping[str, Stream]]) -> "Recording":
        """A copy in which `change` has made each track's streams from those that it had."""

        def changed(*tracks: Track) -> tuple[Track, ...]:
            return tuple(replace(track, streams=change(track.streams)) for track in tracks)

        (scene,) = changed(self.scene)
        return Recording(
            self.name, scene, changed(*self.accompanied), changed(*self.unaccompanied), changed(*self.zones)
        )
