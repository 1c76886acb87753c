"""Finds the files that make up each recording, and checks them before any long work."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from halfseen.core.errors import InputError, Problems
from halfseen.core.recording import Recording
from halfseen.core.region import Region
from halfseen.core.timeline import Timeline
from halfseen.formats import VIDEO_SUFFIXES, arrays
from halfseen.formats.labels import Labels, recording_name
from halfseen.formats.video import Video, probe

Place = str | os.PathLike[str]
Places = Place | Iterable[Place] | None

FLAGS = {"rgb": "--features", "pose": "--pose"}  # how a user brings each stream
SLACK_S, SLACK_SHARE = 2.0, 0.05  # how far one recording's streams may differ in length


@dataclass(frozen=True)
class Source:
    """The streams that the user brought, and the video from which to make the rest."""

    given: Recording
    video: Video | None = None
    region: Region | None = None
    files: tuple[Path, ...] = ()

    @property
    def is_video_alone(self) -> bool:
        """Whether every stream comes from the pixels, so that covering those occludes them all."""
        return bool(self.video and not self.given.features and not self.given.poses)

    @property
    def streams(self) -> set[str]:
        parts = {"rgb": self.given.features, "pose": self.given.poses}
        return {stream for stream, part in parts.items() if part or self.video}


@dataclass(frozen=True)
class Inputs:
    videos: Places = None
    pose: Places = None
    features: Places = None
    features_rate: float | None = None
    region: str | Sequence[float] | None = None

    def sources(self, problems: Problems, only: Labels | None = None) -> list[Source]:
        """Every recording, or those that `only` names. What is missing or unreadable goes to `problems`."""
        if self.videos is None and self.pose is None and self.features is None:
            raise InputError("there is no input; give videos, --pose or --features")
        if self.features is not None and not 0 < (self.features_rate or 0) < np.inf:
            raise InputError("--features needs --features-rate: the number of feature steps a second, above 0")
        region = None if self.region is None else Region.parse(self.region)
        kinds = [_files(self.videos, VIDEO_SUFFIXES), _files(self.pose, (".npz",)), _files(self.features, (".npy",))]
        known = sorted({name for files in kinds for name in files})
        names = known
        if only:
            for index, name in only.rows.video[~only.rows.video.isin(known)].drop_duplicates().items():
                hint = "".join(f" (did you mean {close!r}?)" for close in get_close_matches(name, known, 1))
                problems.append(f"{only.place(index)}: no input is named {name!r}{hint}; add it or correct the name")
            names = sorted(set(only.videos) & set(known))
        sources = []
        for name in names:
            with problems.gather():
                sources.append(self._source(name, *(_only_file(files.get(name, [])) for files in kinds), region=region))
        return sources

    def _source(self, name: str, *paths: Path | None, region: Region | None) -> Source:
        video_path, pose_path, features_path = paths
        problems, video, poses, features = Problems(), None, None, None
        with problems.gather():
            video = probe(video_path) if video_path else None
        with problems.gather():
            poses = arrays.read_poses(pose_path) if pose_path else None
        with problems.gather():
            features = arrays.read_features(features_path, Timeline(self.features_rate or 1)) if features_path else None
        problems.raise_any()
        lengths_s = [
            (path, part.duration_s) for path, part in zip(paths, (video, poses, features), strict=True) if part
        ]
        leader, duration_s = lengths_s[0]
        for path, other_s in lengths_s[1:]:
            if abs(other_s - duration_s) > max(SLACK_S, SLACK_SHARE * duration_s):
                remedy = (
                    "--features-rate, and that the array is steps x channels" if path == features_path else "its fps"
                )
                raise InputError(
                    f"{path}: lasts {other_s:.1f} s, but {leader} lasts {duration_s:.1f} s; check {remedy}"
                )
        if region and video and min(region.within(video.width, video.height)[2:]) < 16:
            raise InputError(f"{video.path}: the region misses the picture, {video.width} x {video.height}; move it")
        if region and poses:
            poses = poses.keeping(region.holds(poses.centres())[..., None])
        if region and not (poses or video):
            raise InputError(f"{features_path}: a region cannot be cut from features; give the video or leave it out")
        return Source(Recording(name, duration_s, features, poses), video, region, tuple(filter(None, paths)))


def _files(places: Places, suffixes: tuple[str, ...]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for place in map(Path, [places] if isinstance(places, str | os.PathLike) else places or []):
        if not place.exists():
            raise InputError(f"{place}: no such file or folder; check the path")
        files = [place] if place.is_file() else _walk(place, suffixes)
        if not files:
            raise InputError(f"{place}: the folder holds no {', '.join(suffixes[:4])} files; check the path")
        for file in files:
            found.setdefault(recording_name(file.stem + suffixes[0]), []).append(file)
    return found


def _walk(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Hidden files are left out: macOS puts a `._` twin beside each video on a memory card."""
    files = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in suffixes and not path.is_dir()]
    return [path for path in files if not any(part.startswith(".") for part in path.relative_to(folder).parts)]


def _only_file(paths: list[Path]) -> Path | None:
    if len({path.resolve() for path in paths}) > 1:
        raise InputError(f"{' and '.join(map(str, paths))} have the same name; rename one, or give only one")
    return paths[0] if paths else None
