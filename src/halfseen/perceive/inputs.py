"""Gathers the streams that make up each recording, and checks them before any long work."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TypedDict

import numpy as np

from halfseen.core.errors import DamagedError, InputError, Problems, leave_out
from halfseen.core.recording import Recording
from halfseen.core.region import Region
from halfseen.formats.catalogue import Catalogue
from halfseen.formats.finding import Places
from halfseen.formats.labels import Labels, TableSource, read_labels
from halfseen.formats.video import Video
from halfseen.perceive.identity import FOR_FILMS, Extractor
from halfseen.progress import progress

FLAGS = {"rgb": "--features", "pose": "--pose", "depth": "--depth"}  # how a user brings each stream
SLACK_S, SLACK_SHARE = 2.0, 0.05  # how far one recording's streams may differ in length
MOST_HINTS = 30


class InputOptions(TypedDict, total=False):
    """What every function that takes `videos` takes beside them."""

    pose: Places
    features: Places
    features_rate: float | None
    depth: Places
    fps: float | None
    layout: str | None
    region: str | Sequence[float] | None


@dataclass(frozen=True)
class Source:
    """The streams that the user brought, and the video from which to make the rest."""

    given: Recording
    video: Video | None = None
    region: Region | None = None
    depth: Path | None = None  # too large to read before it is needed
    files: tuple[Path, ...] = ()
    extractor: Extractor = FOR_FILMS

    @property
    def is_video_alone(self) -> bool:
        """Whether every stream comes from the pixels, so that covering those occludes them all."""
        return bool(self.video and not self.given.features and not self.given.poses)

    @property
    def streams(self) -> set[str]:
        parts = {"rgb": self.given.features or self.video, "pose": self.given.poses or self.video, "depth": self.depth}
        return {stream for stream, part in parts.items() if part}


@dataclass(frozen=True)
class Inputs(Catalogue):
    region: str | Sequence[float] | None = None

    def labels(self, table: TableSource, problems: Problems, subset: str | None = None) -> Labels:
        return read_labels(table, subset, problems, self.context)

    def check_names(self, labels: Labels, problems: Problems) -> None:
        unknown = labels.rows.video[~labels.rows.video.isin(list(self.recordings))].drop_duplicates()
        for count, (index, name) in enumerate(unknown.items()):
            close = get_close_matches(name, self.recordings, 1) if count < MOST_HINTS else []
            hint = "".join(f" (did you mean {other!r}?)" for other in close)
            problems.append(f"{labels.place(index)}: no input is named {name!r}{hint}; add it or correct the name")

    def sources(self, problems: Problems, only: Labels | None = None, extractor: Extractor = FOR_FILMS) -> list[Source]:
        """Every recording, or those that `only` names. Faults go to `problems`; damaged files are left out."""
        if all(place is None for place in (self.videos, self.pose, self.features, self.depth)):
            raise InputError("there is no input; give videos, --pose, --features or --depth")
        if self.features is not None and not 0 < (self.features_rate or 0) < np.inf:
            raise InputError("--features needs --features-rate: the number of feature steps a second, above 0")
        region = None if self.region is None else Region.parse(self.region)
        if only:
            self.check_names(only, problems)
        names = sorted(self.recordings.keys() & set(only.videos) if only else self.recordings)
        sources, damaged = [], []
        with progress("Checking the inputs", len(names)) as advance:
            for name in names:
                with problems.gather():
                    try:
                        sources.append(self._source(name, region, extractor))
                    except DamagedError as error:
                        damaged.append(error)
                advance(1)
        with problems.gather():
            leave_out(damaged, others_remain=bool(sources) and not problems)
        return sources

    def _source(self, name: str, region: Region | None, extractor: Extractor) -> Source:
        found = {kind: one.path for kind in self.recordings[name] if (one := self.file(name, kind))}
        video, features = self.video(name), self.own_features(name)
        poses = self.own_poses(name, video)
        parts = {"video": video, "pose": poses, "features": features}
        lengths_s = [(kind, part.duration_s) for kind, part in parts.items() if part]
        leader, duration_s = lengths_s[0] if lengths_s else ("depth", 0)
        for kind, other_s in lengths_s[1:]:
            if abs(other_s - duration_s) > max(SLACK_S, SLACK_SHARE * duration_s):
                remedy = "check its frame rate, or give --fps"
                if kind == "features" and features:
                    steps, channels = features.values.shape
                    remedy = f"check --features-rate: {steps / duration_s:.4g} would fit"
                    if abs(features.timeline.to_seconds(channels) - duration_s) <= SLACK_S:
                        remedy = f"the array looks transposed, at {steps} x {channels}; save it as steps x channels"
                raise InputError(
                    f"{found[kind]}: lasts {other_s:.1f} s, but {found[leader]} lasts {duration_s:.1f} s; {remedy}"
                )
        if region and video and min(region.within(video.width, video.height)[2:]) < 16:
            raise InputError(f"{video.path}: the region misses the picture, {video.width} x {video.height}; move it")
        if region and poses:
            poses = poses.keeping(region.holds(poses.centres())[..., None])
        if region and not (poses or video):
            raise InputError(f"{found[leader]}: a region cannot be cut from this; give the video or leave it out")
        given = Recording(name, duration_s, features, poses)
        return Source(given, video, region, found.get("depth"), (*found.values(),), extractor)
