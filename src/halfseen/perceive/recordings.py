"""Completes recordings from their videos. Films share the cores, and what is made is cached."""

import os
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from halfseen.core.errors import DamagedError, leave_out
from halfseen.core.recording import Features, Poses, Recording
from halfseen.core.region import Region
from halfseen.core.skeleton import Skeleton
from halfseen.formats.depth import read_depth
from halfseen.formats.video import FrameFolder, Video
from halfseen.perceive.cache import Entry, content_digest, tidy_cache
from halfseen.perceive.depth_maps import describe_depth
from halfseen.perceive.identity import TIMELINE, Extractor
from halfseen.perceive.inputs import Source
from halfseen.perceive.occluders import Occluder, Occlusion
from halfseen.progress import progress

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Film:
    """Some steps of a video. An occluded film needs the clear one's poses, to know where people are."""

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
        steps = range(max(1, TIMELINE.count(source.video.duration_s)))
        return cls(source.video, source.region, steps, source.extractor, wants_features)

    def entry(self) -> Entry:
        rate = [self.video.fps] if isinstance(self.video, FrameFolder) else []
        return Entry(
            content_digest(*self.video.files), self.extractor.name, self.region, self.steps, self.occlusion, *rate
        )

    def seen(self) -> tuple[Poses, Features | None]:
        """Always by way of the cache, so that a first run and a second see exactly the same numbers."""
        if not (cached := self.entry().read(self.wants_features)):  # somebody has just cleared it
            watch([self], "Watching again")
            cached = self.entry().read(self.wants_features)
        if not cached:
            raise OSError(f"the cache does not keep what was made of {self.video.path}; set HALFSEEN_CACHE")
        poses, features = cached
        return poses, features and replace(features, clarity=poses.clarity())

    def occluder(self) -> Occluder | None:
        if not (self.occlusion and self.clear_poses):
            return None
        return Occluder(self.occlusion, self.clear_poses, film=int(content_digest(*self.video.files)[:8], 16))


def recordings(
    sources: Sequence[Source], streams: Collection[str], skeleton: Skeleton | None = None
) -> Iterator[Recording]:
    """Each recording, with those of `streams` that it lacks made from its video, and its poses as `skeleton`.

    Few are in memory at a time. One that turns out to be damaged is left out.
    """
    films = [Film.of(source, streams) for source in sources]
    broken = watch([film for film in films if film], "Watching the videos")

    def completed(source: Source, film: Film | None) -> Recording | DamagedError:
        if film in broken:
            return broken[film]
        poses, features = film.seen() if film else (None, None)
        try:
            depth = describe_depth(read_depth(source.depth)) if source.depth and "depth" in streams else None
        except DamagedError as error:
            return error
        poses = source.given.poses or poses
        poses = poses.as_layout(skeleton) if poses and skeleton else poses
        return replace(source.given, poses=poses, features=source.given.features or features, depth=depth)

    def whole() -> Iterator[Recording]:
        damaged = []
        for result in _ahead(completed, zip(sources, films, strict=True), CORES if "depth" in streams else 0):
            if isinstance(result, DamagedError):
                damaged.append(result)
            else:
                yield result
        leave_out(damaged, others_remain=len(damaged) < len(sources))

    return whole()


def look_at(films: Sequence[Film], title: str) -> Iterator[tuple[Poses, Features | None]]:
    """For films that are known to be sound."""
    leave_out([*watch(films, title).values()], others_remain=False)
    return map(Film.seen, films)


def watch(films: Sequence[Film], title: str) -> dict[Film, DamagedError]:
    """Put in the cache whichever of `films` it lacks. Returns those that could not be decoded."""
    films = [film for film in films if not film.entry().read(film.wants_features)]
    if not films:
        return {}
    from halfseen.perceive import appearance, extractor  # OpenVINO is slow to import, and a full cache needs none

    tidy_cache()
    extractor.pose_model()
    if any(film.wants_features for film in films):
        appearance.backbone()
    stopped, broken = threading.Event(), {}
    with (
        progress(title, sum(len(film.steps) for film in films)) as advance_bar,
        ThreadPoolExecutor(CORES) as appearance_pool,
        ThreadPoolExecutor(CORES) as film_pool,
    ):

        def advance(steps: float) -> None:
            if stopped.is_set():
                raise CancelledError
            advance_bar(steps)

        def fill(film: Film) -> None:
            looks = appearance.Appearance(film.extractor, appearance_pool) if film.wants_features else None
            try:
                seen = extractor.extract_film(film.video, film.steps, film.region, film.occluder(), looks, advance)
                film.entry().store(*seen)
            except DamagedError as error:
                broken[film] = error

        try:
            list(film_pool.map(fill, sorted(films, key=lambda film: -len(film.steps))))
        finally:
            stopped.set()  # or Ctrl-C would wait for the films in hand
    return broken


def _ahead(work: Callable[..., Result], jobs: Iterable[tuple[object, ...]], threads: int) -> Iterator[Result]:
    """Results in order, made a few at a time on other threads."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads or 1) as pool:
        for job in jobs:
            waiting.append(pool.submit(work, *job))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (result.result() for result in waiting)
