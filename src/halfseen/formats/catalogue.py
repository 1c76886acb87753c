"""The recordings in the places that a user names, and reading each one's files."""

from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from halfseen.core.blocks import blocks, joined
from halfseen.core.errors import DamagedError, InputError, warn
from halfseen.core.streams import Features, Poses
from halfseen.core.timeline import Timeline
from halfseen.formats import discovery
from halfseen.formats.discovery import Found, Places
from halfseen.formats.features import count_steps, read_features
from halfseen.formats.labels import Context
from halfseen.formats.labels.cells import ClassNames
from halfseen.formats.poses import WANTED, read_raw
from halfseen.formats.poses.raw import RawPoses
from halfseen.formats.reading import reading
from halfseen.formats.sensors import Readings, read_sensors
from halfseen.formats.video import Video, probe

LEAST_COVERED = 0.6  # of a video by poses that may stop early. Poses of every other frame would cover half.


@dataclass(frozen=True)
class Catalogue:
    videos: Places = None
    pose: Places = None
    features: Places = None
    features_rate: float | None = None
    depth: Places = None
    fps: float | None = None  # of files that do not state it
    layout: str | None = None  # likewise
    _: KW_ONLY
    pose_fps: float | None = None  # of pose files that do not state it; it wins over `fps`
    labels_fps: float | None = None  # the rate at which labels count frames
    encoding: str | None = None  # of tables
    classes: ClassNames | None = None  # the names of class numbers 0, 1, 2...
    sensors: Places = None  # each folder is one stream
    sensors_rate: float | None = None  # of those files that have no times

    def __post_init__(self) -> None:
        if self.pose_fps is not None and not 0.001 <= self.pose_fps <= 10_000:
            raise InputError(f"--pose-fps is {self.pose_fps}; give the frames a second, from 0.001 to 10000")
        if self.sensors_rate is not None and not 0.001 <= self.sensors_rate <= 1e6:
            raise InputError(f"--sensors-rate is {self.sensors_rate}; give the rows a second, from 0.001 to 1000000")

    @cached_property
    def recordings(self) -> dict[str, dict[str, list[discovery.Located]]]:
        places = {"video": self.videos, "pose": self.pose, "features": self.features, "depth": self.depth}
        return discovery.by_recording({**places, **self.sensor_folders})

    @cached_property
    def sensor_folders(self) -> dict[str, list[Path]]:
        return discovery.sensor_folders(self.sensors)

    @cached_property
    def context(self) -> Context:
        known = {name: next(iter(kinds.values()))[0].whole for name, kinds in self.recordings.items()}
        return Context(
            self.fps,
            {name: (*whole[:-1], name.split("/")[-1]) for name, whole in known.items()},
            self._frames,
            encoding=self.encoding,
            labels_fps=self.labels_fps,
            classes=self.classes,
            durations=self.duration_s,
            player_offset=self.player_offset_s,
        )

    @cached_property
    def _probed(self) -> dict[str, Video]:
        return {}

    @cached_property
    def _read_early(self) -> dict[str, RawPoses]:
        """Poses that the labels needed to know the length or rate of, kept until they are asked for."""
        return {}

    @cached_property
    def _readings(self) -> dict[str, dict[str, Readings]]:
        return {}

    def file(self, name: str, kind: str) -> Found | None:
        found = [one.found for one in self.recordings.get(name, {}).get(kind, [])]
        if len({(one.path.resolve(), one.array) for one in found}) > 1:
            raise InputError(f"{' and '.join(str(one.path) for one in found)} have the same name; rename one")
        return found[0] if found else None

    def video_paths(self) -> dict[str, Path]:
        return {name: kinds["video"][0].found.path for name, kinds in self.recordings.items() if "video" in kinds}

    def video(self, name: str) -> Video | None:
        if name not in self._probed and (found := self.file(name, "video")):
            self._probed[name] = probe(found.path, self.fps)
        return self._probed.get(name)

    def own_features(self, name: str) -> Features | None:
        found = self.file(name, "features")
        return read_features(found.path, Timeline(self.features_rate or 1), found.array) if found else None

    def own_poses(self, name: str, video: Video | None) -> Poses | None:
        """A file that has no rate, and is given none, has a frame for each of the video's."""
        if not (found := self.file(name, "pose")):
            return None
        with reading(found.path, WANTED):
            raw = self._read_early.pop(name, None) or read_raw(found.path, self.encoding)
            poses = raw.completed(self._pose_fps or (video.fps if video else None), self.layout)
        if not video:
            return poses
        frames = np.arange(len(poses.confidence))
        stops_early = poses.duration_s < LEAST_COVERED * video.duration_s
        if raw.open_ended and (self._pose_fps or raw.counts_video_frames or not stops_early):
            if stops_early:
                warn(f"{found.path}: the poses stop at {poses.duration_s:.1f} s of {video.duration_s:.1f} s")
            frames = np.arange(max(len(frames), poses.timeline.count(video.duration_s)))
        if raw.fps is None and abs(poses.timeline.rate_hz / video.fps - 1) < 0.01 and len(frames) <= video.frames:
            steady_s = poses.timeline.to_seconds(np.arange(poses.timeline.count(video.times_s[len(frames)])))
            frames = np.rint(np.interp(steady_s, video.times_s[: len(frames)], frames)).astype(int)
        kept = frames.clip(max=len(poses.confidence) - 1)
        keypoints, confidence = (
            joined(x[kept[rows]] for rows in blocks(x, count=len(kept))) for x in (poses.keypoints, poses.confidence)
        )
        return replace(poses, keypoints=keypoints, confidence=confidence).keeping((frames == kept)[:, None, None])

    def own_sensors(self, name: str, duration_s: float | None) -> dict[str, Readings]:
        """By folder, for the recording called `name`. `duration_s` is the length of its other streams, if any."""
        if name not in self._readings:
            self._readings[name] = {
                folder: read_sensors(found.path, self.sensors_rate, self.encoding, duration_s)
                for folder in self.sensor_folders
                if (found := self.file(name, folder))
            }
        return self._readings[name]

    def duration_s(self, name: str) -> float | None:
        """The length of the recording called `name`: its video's, or else its poses', its features' or its sensors'.

        None if nothing tells. A faulty file is reported when it is read in earnest.
        """
        with suppress(InputError):
            if video := self.video(name):
                return video.duration_s
            if (raw := self._raw_poses(name)) and (fps := raw.fps or self._pose_fps):
                return len(raw.confidence) / fps
            if (found := self.file(name, "features")) and self.features_rate:
                return count_steps(found.path, found.array) / self.features_rate
            if not (raw or found):
                return max((one.duration_s for one in self.own_sensors(name, None).values()), default=None)
        return None

    def player_offset_s(self, name: str) -> float:
        """When players show the first frame of the recording called `name`."""
        with suppress(InputError):
            if video := self.video(name):
                return video.player_offset_s
        return 0.0

    @property
    def _pose_fps(self) -> float | None:
        return self.fps if self.pose_fps is None else self.pose_fps

    def _raw_poses(self, name: str) -> RawPoses | None:
        if name not in self._read_early and (found := self.file(name, "pose")):
            self._read_early[name] = read_raw(found.path, self.encoding)
        return self._read_early.get(name)

    def _frames(self, name: str) -> np.ndarray | None:
        try:
            if video := self.video(name):
                return video.times_s
            if (raw := self._raw_poses(name)) and raw.fps:
                return np.arange(len(raw.confidence) + 1) / raw.fps
        except DamagedError:
            return np.array([0, 1 / (self.fps or 30)])  # any will do: the recording is about to be left out
        return None
