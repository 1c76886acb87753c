"""The recordings in the places that a user names, and reading each one's files."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from halfseen.core.blocks import blocks, joined
from halfseen.core.errors import DamagedError, InputError
from halfseen.core.recording import Features, Poses
from halfseen.core.timeline import Timeline
from halfseen.formats import finding
from halfseen.formats.features import read_features
from halfseen.formats.finding import Found, Places
from halfseen.formats.labels import Context
from halfseen.formats.poses import WANTED, read_raw
from halfseen.formats.reading import reading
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

    @cached_property
    def recordings(self) -> dict[str, dict[str, list[finding.Located]]]:
        places = {"video": self.videos, "pose": self.pose, "features": self.features, "depth": self.depth}
        return finding.by_recording(places)

    @cached_property
    def context(self) -> Context:
        known = {name: next(iter(kinds.values()))[0].whole for name, kinds in self.recordings.items()}
        return Context(
            self.fps, {name: (*whole[:-1], name.split("/")[-1]) for name, whole in known.items()}, self._frames
        )

    @cached_property
    def _probed(self) -> dict[str, Video]:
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
            raw = read_raw(found.path)
            poses = raw.completed(self.fps or (video.fps if video else None), self.layout)
        if not video:
            return poses
        frames = np.arange(len(poses.confidence))
        if raw.open_ended and (self.fps or len(frames) >= LEAST_COVERED * video.frames):
            frames = np.arange(max(len(frames), poses.timeline.count(video.duration_s)))
        if raw.fps is None and abs(poses.timeline.rate_hz / video.fps - 1) < 0.01 and len(frames) <= video.frames:
            steady_s = poses.timeline.to_seconds(np.arange(poses.timeline.count(video.times_s[len(frames)])))
            frames = np.rint(np.interp(steady_s, video.times_s[: len(frames)], frames)).astype(int)
        kept = frames.clip(max=len(poses.confidence) - 1)
        keypoints, confidence = (
            joined(x[kept[rows]] for rows in blocks(x, count=len(kept))) for x in (poses.keypoints, poses.confidence)
        )
        return replace(poses, keypoints=keypoints, confidence=confidence).keeping((frames == kept)[:, None, None])

    def _frames(self, name: str) -> np.ndarray | None:
        try:
            if video := self.video(name):
                return video.times_s
            if (found := self.file(name, "pose")) and (raw := read_raw(found.path)).fps:
                return np.arange(len(raw.confidence) + 1) / raw.fps
        except DamagedError:
            return np.array([0, 1 / (self.fps or 30)])  # any will do: the recording is about to be left out
        return None
