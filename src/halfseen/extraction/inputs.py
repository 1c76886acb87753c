"""Gathers the streams that make up each recording, and checks them before any long work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TypedDict

import numpy as np

from halfseen.core.errors import DamagedError, InputError, Problems, leave_out, warn
from halfseen.core.recording import POSE, Recording
from halfseen.core.region import RegionText, Zone, ZoneText, zones_of
from halfseen.core.streams import Poses, Stream, StreamSpec
from halfseen.extraction import bundle
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.sightings import SKELETON
from halfseen.extraction.streams import depth, extractors, sensors
from halfseen.extraction.streams.base import Options
from halfseen.formats.catalogue import Catalogue
from halfseen.formats.discovery import Places
from halfseen.formats.labels import ClassNames, Labels, TableSource, read_labels
from halfseen.formats.sensors import Readings
from halfseen.formats.video import Video
from halfseen.progress import progress

FLAGS = {"rgb": "--features"}  # how a user brings a modality, unless the option has its name
SLACK_S, SLACK_SHARE = 2.0, 0.05  # how far one recording's streams may differ in length
MOST_HINTS = 30
DEFAULT_OPTIONS = Options()
TRACKED_POSES = StreamSpec("pose", "pose", (len(SKELETON.joints), 2), TIMELINE.rate_hz, skeleton=SKELETON)


class InputOptions(TypedDict, total=False):
    """What every function that takes `videos` takes beside them.

    Args:
        pose: Your own poses: a folder with a file for each recording, or the files. They steer the close-ups.
        features: Your own features, likewise: an array of steps x channels for each recording.
        features_rate: Their steps a second.
        depth: Depth clips.
        sensors: A folder with an array or a CSV of readings for each recording, or a list of such. Each is a stream.
        sensors_rate: The rows a second of those that have no time column.
        fps: The frame rate of poses, labels or folders of frames that do not state it.
        pose_fps: That of poses alone.
        labels_fps: That of labels alone.
        layout: The joint layout of poses that do not state it, such as "coco17".
        region: LEFT,TOP,WIDTH,HEIGHT in pixels, as text or four numbers, to look only there.
        zone: Regions whose name goes to whoever works there: NAME=L,T,W,H, a list of such, or a dict.
        encoding: That of tables, if it cannot be told.
        classes: The names of the class numbers in per-frame labels.
    """

    pose: Places
    features: Places
    features_rate: float | None
    depth: Places
    sensors: Places
    sensors_rate: float | None
    fps: float | None
    layout: str | None
    region: RegionText | None
    zone: ZoneText | None
    pose_fps: float | None
    labels_fps: float | None
    encoding: str | None
    classes: ClassNames


@dataclass(frozen=True)
class Source:
    """The streams that the user brought, and the video from which to make the rest."""

    given: Recording
    video: Video | None = None
    zones: tuple[Zone, ...] = ()  # in this video's pixels
    depth: Path | None = None  # too large to read before it is needed
    files: tuple[Path, ...] = ()
    options: Options = DEFAULT_OPTIONS

    @property
    def is_video_alone(self) -> bool:
        """Whether the pictures and the poses both come from the pixels, so that covering those occludes them."""
        return bool(self.video) and not self.given.scene.modalities & {"rgb", "pose"}

    def with_poses(self, poses: Poses) -> "Source":
        """As if the user had brought these."""
        return self.with_streams({POSE: poses})

    def with_streams(self, added: Mapping[str, Stream]) -> "Source":
        """As if the user had brought these too."""
        streams = {**self.given.scene.streams, **added}
        return replace(self, given=Recording.of(self.given.name, self.given.duration_s, streams))

    @cached_property
    def made_specs(self) -> dict[str, StreamSpec]:
        """The streams that extractors would make of the video: those of a modality that the user did not bring."""
        made = {name: one.spec for name, one in extractors(self.options).items()} if self.video else {}
        return {name: spec for name, spec in made.items() if spec.modality not in self.given.scene.modalities}

    @property
    def specs(self) -> dict[str, StreamSpec]:
        """Every stream that it has or can have, known before any video is watched."""
        specs = self.made_specs | {name: stream.spec for name, stream in self.given.scene.streams.items()}
        if self.video:
            specs.setdefault(POSE, TRACKED_POSES)
        return specs | (depth.SPECS if self.depth else {})

    @property
    def modalities(self) -> set[str]:
        return {spec.modality for spec in self.specs.values()}


@dataclass(frozen=True)
class Inputs(Catalogue):
    region: RegionText | None = None
    zone: ZoneText | None = None
    learned: Mapping[str, StreamSpec] | None = field(default=None, hash=False)  # a model's, which sensors must match

    @property
    def zones(self) -> tuple[Zone, ...]:
        return zones_of(self.region, self.zone)

    def with_usual_zones(self, zones: Sequence[Zone]) -> "Inputs":
        """With these `zones`, a model's or earlier results', unless they have their own or nothing to cut."""
        is_usable = self.videos is not None or self.pose is not None
        return replace(self, zone=zones) if is_usable and not self.zones else self

    def labels(self, table: TableSource, problems: Problems, subset: str | None = None) -> Labels:
        return read_labels(table, subset, problems, self.context)

    def check_names(self, labels: Labels, problems: Problems) -> None:
        unknown = labels.rows.video[~labels.rows.video.isin(list(self.recordings))].drop_duplicates()
        for count, (index, name) in enumerate(unknown.items()):
            close = get_close_matches(name, self.recordings, 1) if count < MOST_HINTS else []
            hint = "".join(f" (did you mean {other!r}?)" for other in close)
            problems.append(f"{labels.place(index)}: no input is named {name!r}{hint}; add it or correct the name")

    def sources(
        self, problems: Problems, only: Labels | None = None, options: Options = DEFAULT_OPTIONS
    ) -> list[Source]:
        """Every recording, or those that `only` names. Faults go to `problems`; damaged files are left out."""
        if (
            all(place is None for place in (self.videos, self.pose, self.features, self.depth))
            and not self.sensor_folders
        ):
            raise InputError("there is no input; give videos, --pose, --features, --sensors or --depth")
        if self.features is not None and not 0 < (self.features_rate or 0) < np.inf:
            raise InputError("--features needs --features-rate: the number of feature steps a second, above 0")
        zones = self.zones
        if len(zones) > 1 and self.features is not None:
            raise InputError("--features show everybody at once, so cannot be told apart by --zone; leave one out")
        if only:
            self.check_names(only, problems)
        names = sorted(self.recordings.keys() & set(only.videos) if only else self.recordings)
        sources = []
        damaged = []
        with progress("Checking the inputs", len(names)) as advance:
            for name in names:
                with problems.gather():
                    try:
                        sources.append(self._source(name, zones, options))
                    except DamagedError as error:
                        damaged.append(error)
                advance(1)
        with problems.gather():
            leave_out(damaged, others_remain=bool(sources) and not problems)
        return self._with_sensors(sources, problems) if self.sensor_folders else sources

    def _with_sensors(self, sources: list[Source], problems: Problems) -> list[Source]:
        """Their channels depend on all of the files, so they come last. A missing file is a stream never seen."""
        every = [self.own_sensors(source.given.name, source.given.duration_s) for source in sources]
        folders = {folder: [own[folder] for own in every if folder in own] for folder in self.sensor_folders}
        feeds = sensors.feeds_for({folder: files for folder, files in folders.items() if files}, self.learned)
        owner = "the other recordings have" if self.learned is None else "the model learned from"
        completed = []
        lacking = []
        for source, own in zip(sources, every, strict=True):
            if not own and self.learned is not None:  # the model says what it makes of that
                completed.append(source)
                continue
            if len(own) < (len(folders) if self.learned is None else len(feeds)):
                lacking.append(source.given.name)
            with problems.gather():
                streams = {name: feed.stream(own, source.given.duration_s, owner) for name, feed in feeds.items()}
                source = source.with_streams(streams)
            completed.append(source)
        if lacking:
            more = f" So it is with {len(lacking) - 1} more." if len(lacking) > 1 else ""
            warn(f"{lacking[0]} lacks a file of sensors, so the model has less to go by; give it in --sensors.{more}")
        return completed

    def _source(self, name: str, zones: tuple[Zone, ...], options: Options) -> Source:
        found = {kind: one.path for kind in self.recordings[name] if (one := self.file(name, kind))}
        video = self.video(name)
        features = self.own_features(name)
        poses = self.own_poses(name, video)
        parts = {"video": video, "pose": poses, "features": features}
        lengths_s = [(kind, part.duration_s) for kind, part in parts.items() if part]
        leader, duration_s = lengths_s[0] if lengths_s else ("depth", 0)
        for kind, other_s in lengths_s[1:]:
            if abs(other_s - duration_s) > max(SLACK_S, SLACK_SHARE * duration_s):
                remedy = "it ends early or has another frame rate; give --pose-fps"
                if kind == "features" and features:
                    steps, channels = features.values.shape
                    remedy = f"check --features-rate: {steps / duration_s:.4g} would fit"
                    if abs(features.timeline.to_seconds(channels) - duration_s) <= SLACK_S:
                        remedy = f"the array looks transposed, at {steps} x {channels}; save it as steps x channels"
                raise InputError(
                    f"{found[kind]}: lasts {other_s:.1f} s, but {found[leader]} lasts {duration_s:.1f} s; {remedy}"
                )
        readings = self.own_sensors(name, duration_s or None)
        if readings and not lengths_s:
            leader = max(readings, key=lambda folder: readings[folder].duration_s)
            duration_s = readings[leader].duration_s
        for own in readings.values():
            _check_length(own, found[leader], duration_s, self.sensors_rate)
        if zones and not (poses or video):
            raise InputError(f"{found[leader]}: a region cannot be cut from this; give the video or leave it out")
        streams: dict[str, Stream] = {
            **(bundle.split(features) if features else {}),
            **({POSE: poses} if poses else {}),
        }
        zones = tuple(_on_video(zone, video) for zone in zones) if video else zones
        return Source(
            Recording.of(name, duration_s, streams), video, zones, found.get("depth"), (*found.values(),), options
        )


def remedy_for(lacking: Sequence[str]) -> str:
    """How a user would supply these modalities."""
    flags = " and ".join(FLAGS.get(modality, f"--{modality}") for modality in lacking)
    return f"give the video, or {flags}" if set(lacking) <= {"rgb", "pose"} else f"give {flags}"


def _check_length(own: Readings, leader: Path, duration_s: float, rate_hz: float | None) -> None:
    """A log with times may stop early or run on. An array that does so has the wrong rate, for all that we know."""
    if abs(own.duration_s - duration_s) <= max(SLACK_S, SLACK_SHARE * duration_s):
        return
    lengths = f"{own.path}: lasts {own.duration_s:.1f} s, but {leader} lasts {duration_s:.1f} s"
    if rate_hz and not own.is_timed:
        fitting_hz = rate_hz * own.duration_s / duration_s
        raise InputError(f"{lengths}; check --sensors-rate: {fitting_hz:.4g} would fit. If it stopped, add rows of NaN")
    warn(f"{lengths}. They are taken to start together; if they do not, count its times from the first frame.")


def _on_video(zone: Zone, video: Video) -> Zone:
    try:
        zone = zone.on(video.width, video.height)
    except InputError as error:
        raise InputError(f"{video.path}: {error}") from error
    if min(zone.region.within(video.width, video.height)[2:]) < 16:
        place = f"the zone {zone.name!r}" if zone.name else "the region"
        raise InputError(f"{video.path}: {place} misses the picture, {video.width} x {video.height}; move it")
    return zone
