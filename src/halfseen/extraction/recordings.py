"""Completes recordings from their videos, by way of the cache."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from halfseen.core.errors import DamagedError, leave_out
from halfseen.core.prefetch import prefetched
from halfseen.core.recording import POSE, Recording
from halfseen.core.streams import Poses, Stream, StreamSpec
from halfseen.extraction import bundle
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.inputs import Source
from halfseen.extraction.job import Job
from halfseen.extraction.scheduler import fill_cache
from halfseen.extraction.streams.depth import describe_depth
from halfseen.extraction.tracks import ZoneTracks, recording_of
from halfseen.formats.depth import read_depth
from halfseen.hardware import CORES, ON_PROCESSOR, Hardware


@dataclass(frozen=True)
class Needs:
    """What is wanted of each recording. By default, only everybody's poses, in their own layout."""

    specs: Mapping[str, StreamSpec] = field(default_factory=dict)
    scene: bool = True  # streams of everybody at once, at every step
    people: bool = False  # streams of each person who has company

    def job(self, source: Source) -> Job | None:
        """For the whole video, if it has to supply anything."""
        is_bundled = bundle.OWN in self.specs
        streams = tuple(
            name for name in source.made_specs if name in self.specs or (is_bundled and name in bundle.PARTS)
        )
        wants_poses = (POSE in self.specs or not self.specs) and not source.given.poses
        if not source.video or not (streams or wants_poses):
            return None
        return Job(source, streams, source.video.steps(TIMELINE), self.scene, self.people)

    def conformed(self, streams: Mapping[str, Stream]) -> dict[str, Stream]:
        """With poses in the wanted layout, and features joined or split as wanted."""
        streams = dict(streams)
        if bundle.is_exchangeable({name: stream.spec for name, stream in streams.items()}, self.specs):
            wanted = {name: spec for name, spec in self.specs.items() if name in (bundle.OWN, *bundle.PARTS)}
            streams |= bundle.split(bundle.joined(streams), wanted)
        for name, spec in self.specs.items():
            if isinstance(poses := streams.get(name), Poses) and spec.skeleton:
                streams[name] = poses.as_layout(spec.skeleton)
        return streams


POSES_ONLY = Needs()


def recordings(
    sources: Sequence[Source], needs: Needs = POSES_ONLY, hardware: Hardware = ON_PROCESSOR
) -> Iterator[Recording]:
    """The recording of each of the `sources`, with whatever it lacks of `needs` made from its video, on `hardware`.

    Few are in memory at a time. One that turns out to be damaged is left out.
    """
    jobs = [needs.job(source) for source in sources]
    broken = fill_cache([job for job in jobs if job and not job.is_cached()], "Watching the videos", hardware)
    wants_depth = any(spec.modality == "depth" for spec in needs.specs.values())

    def completed(source: Source, job: Job | None) -> Recording | DamagedError:
        if job in broken:
            return broken[job]
        try:
            recording = _from_cache(job, hardware) if job else _as_given(source, needs)
            depth = describe_depth(read_depth(source.depth)) if source.depth and wants_depth else {}
        except DamagedError as error:
            return error
        recording = replace(recording, scene=replace(recording.scene, streams={**recording.scene.streams, **depth}))
        return recording.with_streams(needs.conformed)

    def whole() -> Iterator[Recording]:
        damaged = []
        for result in prefetched(completed, zip(sources, jobs, strict=True), CORES if wants_depth else 0):
            if isinstance(result, DamagedError):
                damaged.append(result)
            else:
                yield result
        leave_out(damaged, others_remain=len(damaged) < len(sources))

    return whole()


def run_jobs(jobs: Sequence[Job], needs: Needs, title: str, hardware: Hardware) -> Iterator[Recording]:
    """The recording of each of the `jobs`, whose videos are known to be sound. `title` is for the progress bar."""
    broken = fill_cache([job for job in jobs if not job.is_cached()], title, hardware)
    leave_out([*broken.values()], others_remain=False)
    return (_from_cache(job, hardware).with_streams(needs.conformed) for job in jobs)


def _as_given(source: Source, needs: Needs) -> Recording:
    zones = [ZoneTracks(source.given, zone) for zone in source.zones or [None]]
    return recording_of(source.given.name, zones, needs.people)


def _from_cache(job: Job, hardware: Hardware) -> Recording:
    """Always from there, so that a first run and a second see exactly the same numbers."""
    if not (made := job.read()):  # it is damaged, or somebody has just cleared it
        for error in fill_cache([job], "Watching again", hardware).values():
            raise error
        made = job.read()
    if not made:
        raise OSError(f"the cache does not keep what was made of {job.video.path}; set HALFSEEN_CACHE")
    return job.recording(made)
