"""Puts a recording's tracks together, from what the user brought and what was made of the video."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from halfseen.core.blocks import by_blocks
from halfseen.core.recording import POSE, Recording, Track
from halfseen.core.region import Zone
from halfseen.core.segments import runs
from halfseen.core.streams import Features, Poses, Stream, StreamSpec
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.collecting import Extracted
from halfseen.extraction.crop import SCENE
from halfseen.extraction.sightings import COMPANY_S, NOBODY, identities_in, in_company


class ZoneTracks:
    """The tracks of one zone, or of the whole picture.

    `given` has the user's own streams. `extracted` has those of `specs`, whose close-ups followed the user's
    poses if it `is_steered`, and otherwise the tracker.
    """

    def __init__(
        self,
        given: Recording,
        zone: Zone | None,
        extracted: Extracted | None = None,
        specs: Mapping[str, StreamSpec] | None = None,
        is_steered: bool = False,
    ) -> None:
        self._given = given
        self._extracted = extracted
        self._specs = specs or {}
        self._is_steered = is_steered
        self.zone_name = zone.name if zone else ""
        self._poses = poses_in(zone, given.poses) or (extracted.sightings.poses if extracted else None)
        self._clarity = extracted.sightings.poses.clarity() if extracted else None

    def scene(self) -> Track:
        streams = dict(self._given.scene.streams)
        if self._extracted:
            streams |= self._made(SCENE, slice(0, len(self._extracted.sightings.cuts)))
        if self._poses:
            streams[POSE] = self._poses
        return Track(self.zone_name, self._given.duration_s, streams)

    def people(self, separately: bool) -> Iterator[tuple[Track, bool]]:
        """Each stay, and whether it has streams of its own. Without `separately`, none has."""
        if not (poses := self._poses):
            return
        tracked = self._extracted.sightings if self._extracted and not self._given.poses else None
        identities = tracked.identities if tracked else identities_in(poses)
        stays = [
            (slot, slice(first, last))
            for slot, column in enumerate(identities.T)
            for first, last in runs(column).tolist()
            if column[first] != NOBODY and (not tracked or tracked.alive[first:last, slot].any())
        ]
        is_there = np.zeros(identities.shape, bool)
        for slot, frames in stays:
            is_there[frames, slot] = True
        company = in_company(poses.presence() * is_there)
        least = poses.timeline.to_steps(min(COMPANY_S, self._given.duration_s / 2))
        for slot, frames in stays:
            identity = int(identities[frames.start, slot])
            start_s = poses.timeline.to_seconds(frames.start)
            duration_s = min(poses.timeline.to_seconds(frames.stop), self._given.duration_s) - start_s
            name = poses.names[slot] if poses.names else str(identity)
            track = Track(name, duration_s, {POSE: poses.of_person(slot, frames)}, start_s)
            if duration_s > 0 and separately and company[frames, slot].sum() >= least:
                yield self._with_close_up(self._with_signals(track), identity, tracked is not None), True
            elif duration_s > 0:
                yield track, False

    def _with_signals(self, track: Track) -> Track:
        """Nothing says whose a sensor is, so everybody has the readings of their own stay."""
        signals = {}
        for name, stream in self._given.scene.streams.items():
            if isinstance(stream, Features) and stream.kind == "signal":
                first = min(round(stream.timeline.to_steps(track.start_s)), len(stream.values) - 1)
                confidence = None if stream.confidence is None else stream.confidence[first:]
                signals[name] = replace(stream, values=stream.values[first:], confidence=confidence)
        return replace(track, streams={**signals, **track.streams})

    def _with_close_up(self, track: Track, identity: int, is_tracked: bool) -> Track:
        if not (is_tracked or self._is_steered):  # the poses are not of these pictures
            return track
        first = round(TIMELINE.to_steps(track.start_s))
        made = self._made(identity, slice(first, first + max(1, TIMELINE.count(track.duration_s))))
        if is_tracked and track.poses:
            clarity = track.poses.clarity()
            made = {name: replace(stream, clarity=clarity) for name, stream in made.items()}
        return replace(track, streams={**made, **track.streams})

    def _made(self, track: int, steps: slice) -> dict[str, Features]:
        if not self._extracted or self._clarity is None:
            return {}
        clarity = self._clarity[min(steps.start, len(self._clarity) - 1) : steps.stop]
        rows = self._extracted.rows
        return {
            name: replace(rows[name].of_track(track, steps, spec), clarity=clarity)
            for name, spec in self._specs.items()
        }


def recording_of(name: str, zones: Sequence[ZoneTracks], per_person: bool) -> Recording:
    """With `per_person`, people in company are tracks to search. A named zone is one track, whoever is in it."""
    if zones[0].zone_name:
        tracks = tuple(zone.scene() for zone in zones)
        return Recording(name, Track("", tracks[0].duration_s, _everybody(tracks)), zones=tracks)
    (zone,) = zones
    stays = sorted(zone.people(per_person), key=lambda stay: stay[0].start_s)
    accompanied = tuple(track for track, is_accompanied in stays if is_accompanied)
    unaccompanied = tuple(track for track, is_accompanied in stays if not is_accompanied)
    return Recording(name, zone.scene(), accompanied, unaccompanied)


def poses_in(zone: Zone | None, poses: Poses | None) -> Poses | None:
    """Those of the people whose centre is in the `zone`."""
    return poses.keeping(zone.region.holds(poses.centres())[..., None]) if zone and poses else poses


def _everybody(zones: Sequence[Track]) -> dict[str, Stream]:
    if not (every := [zone.poses for zone in zones if zone.poses]):
        return {}

    def side_by_side(*parts: np.ndarray) -> np.ndarray:
        return np.concatenate(parts, 1)

    keypoints = by_blocks(side_by_side, *(poses.keypoints for poses in every))
    confidence = by_blocks(side_by_side, *(poses.confidence for poses in every))
    return {POSE: Poses(keypoints, confidence, every[0].timeline, every[0].skeleton)}
