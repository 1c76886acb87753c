"""A job for the pipeline: some steps of one video, decoded once for all of its zones, and their places in the cache."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from halfseen.core.prefetch import prefetched
from halfseen.core.recording import Recording
from halfseen.core.region import Zone
from halfseen.core.streams import Poses, StreamSpec
from halfseen.extraction import cache
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.collecting import Collector, Extracted, Rows
from halfseen.extraction.inputs import Source
from halfseen.extraction.occluders import Occluder, Occlusion
from halfseen.extraction.pipeline import Observation, Pipeline, Plan, scale_for
from halfseen.extraction.sightings import Sightings
from halfseen.extraction.streams import extractors
from halfseen.extraction.tracks import ZoneTracks, poses_in, recording_of
from halfseen.formats.video import Video

TRACKER = "blazepose/3"  # any change to the tracker's output needs a new name
STEPS_AHEAD = 32  # of the slow extractors, that decoding and tracking may run
LEAST_BODY_PX = 8  # poses in shares of the picture, or in metres, cannot steer


@dataclass(frozen=True, eq=False)
class Job:
    source: Source
    streams: tuple[str, ...]  # besides the poses, which it always makes
    steps: range
    scene: bool = True
    people: bool = False
    occlusion: Occlusion | None = None
    clear_poses: Poses | None = None  # which tell an occluder where people are

    @property
    def video(self) -> Video:
        assert self.source.video
        return self.source.video

    @cached_property
    def specs(self) -> dict[str, StreamSpec]:
        return {name: one.spec for name, one in extractors(self.source.options).items() if name in self.streams}

    @cached_property
    def content(self) -> str:
        return cache.content_digest(*self.video.files)

    def is_cached(self) -> bool:
        return all(
            self._tracked(zone).exists()
            and all(any(entry.exists() for entry in self._entries(zone, name)) for name in self.specs)
            for zone in self._zones
        )

    def read(self) -> list[Extracted] | None:
        """Each zone's, from the cache. None if any part is missing or damaged."""
        parts = [self._cached(zone) for zone in self._zones]
        whole = [Extracted(tracked, rows) for tracked, rows in parts if tracked and len(rows) == len(self.specs)]
        return whole if len(whole) == len(parts) else None

    def store(self, made: list[Extracted]) -> None:
        for zone, (sightings, rows) in zip(self._zones, made, strict=True):
            self._tracked(zone).store(cache.sightings_arrays(sightings))
            for name, own in rows.items():
                self._entries(zone, name)[0].store(own._asdict())

    def run(self, device: str, pool: Executor, advance: Callable[[float], None], threads: int) -> list[Extracted]:
        """Make what the cache lacks. Slow extractors run on `pool`, and `threads` decode."""
        cached = [self._cached(zone) for zone in self._zones]
        plans = [self._plan(zone, *own, device) for zone, own in zip(self._zones, cached, strict=True)]
        pipelines = [Pipeline(plan, (self.video.width, self.video.height), self._scale, pool) for plan in plans]
        collectors = [Collector({name: self.specs[name] for name in plan.extractors}) for plan in plans]
        waiting: deque[tuple[Collector, Observation]] = deque()
        occluder = self._occluder()
        pictures = self.video.pictures(TIMELINE, self.steps, self._scale, threads)
        for step, picture in zip(self.steps, prefetched(next, [(pictures,)] * len(self.steps), 1), strict=True):
            picture = occluder(picture, step, self._scale) if occluder else picture
            waiting.extend(zip(collectors, (pipeline(picture) for pipeline in pipelines), strict=True))
            while len(waiting) > (STEPS_AHEAD if step != self.steps[-1] else 0):
                Collector.add(*waiting.popleft())
            advance(1)
        made = [collector.finished() for collector in collectors]
        return [one._replace(rows={**rows, **one.rows}) for one, (_, rows) in zip(made, cached, strict=True)]

    def recording(self, made: list[Extracted]) -> Recording:
        """Of these steps. Its clock starts at the first of them."""
        given = self.source.given
        if len(self.steps) < len(self.video.steps(TIMELINE)):
            given = replace(given, scene=replace(given.scene, duration_s=TIMELINE.to_seconds(len(self.steps))))
        zones = zip(self._zones, made, strict=True)
        tracks = [ZoneTracks(given, zone, own, self.specs, self._is_steered) for zone, own in zones]
        return recording_of(given.name, tracks, self.people)

    @property
    def _zones(self) -> tuple[Zone | None, ...]:
        return self.source.zones or (None,)

    @cached_property
    def _scale(self) -> float:
        return scale_for(self.video.width, self.video.height, [zone and zone.region for zone in self._zones])

    @cached_property
    def _is_steered(self) -> bool:
        """Whether the user's poses are in this video's pixels."""
        poses = self.source.given.poses
        if not poses or poses.keypoints.shape[-1] != 2:
            return False
        sample = np.s_[:: len(poses.keypoints) // 1000 + 1]
        points = poses.keypoints[sample][poses.confidence[sample] > 0]
        inside = ((points >= 0) & (points <= (self.video.width, self.video.height))).all(1)
        return bool(len(points) and inside.mean() > 0.5 and np.ptp(points, axis=0).max() > LEAST_BODY_PX)

    @cached_property
    def _steering_digest(self) -> str | None:
        poses = self.source.given.poses
        return cache.poses_digest(poses) if poses and self._is_steered else None

    def _plan(self, zone: Zone | None, tracked: Sightings | None, rows: dict[str, Rows], device: str) -> Plan:
        missing = {
            name: one for name, one in extractors(self.source.options).items() if name in self.specs.keys() - rows
        }
        for extractor in missing.values():
            extractor.load(device)
        poses = poses_in(zone, self.source.given.poses) if self._is_steered and missing else None
        steering = Sightings.of(poses, len(self.steps)) if poses else None
        return Plan(zone and zone.region, self.source.options, missing, *self._framing(zone), tracked, steering)

    def _framing(self, zone: Zone | None) -> tuple[bool, bool]:
        """Whether the scene is wanted at every step, and whether each person is."""
        is_one_track = (zone and zone.name) or (self.source.given.poses and not self._is_steered)
        return (True, False) if is_one_track or self.source.options.tracking == "none" else (self.scene, self.people)

    def _occluder(self) -> Occluder | None:
        if not (self.occlusion and self.clear_poses):
            return None
        return Occluder(self.occlusion, self.clear_poses, video=int(self.content[:8], 16))

    def _cached(self, zone: Zone | None) -> tuple[Sightings | None, dict[str, Rows]]:
        """Streams count only with the tracks that they followed."""
        if not (tracked := self._tracked(zone).read()):
            return None, {}
        streams = {
            name: next(filter(None, map(cache.Entry.read, self._entries(zone, name))), None) for name in self.specs
        }
        return cache.sightings_from(tracked), {name: Rows(**arrays) for name, arrays in streams.items() if arrays}

    def _key(self, zone: Zone | None) -> tuple[object, ...]:
        tracker = TRACKER, self.source.options.tracking
        occlusion = self.occlusion and (self.occlusion, self._zones)  # the zones decide where the occluders go
        return self.content, self.video.fps, self.steps, zone and zone.region, self._scale, occlusion, tracker

    def _tracked(self, zone: Zone | None) -> cache.Entry:
        return cache.Entry(self._key(zone))

    def _entries(self, zone: Zone | None, name: str) -> tuple[cache.Entry, cache.Entry]:
        """A stream's own place, and that of one with both the scene and the people, which serves for either."""
        key = self._key(zone), self.specs[name].made_by, self._steering_digest, self.source.options.focus
        return cache.Entry((key, self._framing(zone))), cache.Entry((key, (True, True)))
