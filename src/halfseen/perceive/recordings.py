"""Completes recordings from their videos. Films share the cores, and what is made is cached."""

import os
import threading
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, replace

from halfseen.core.recording import Features, Poses, Recording
from halfseen.core.region import Region
from halfseen.formats.video import Video
from halfseen.perceive.cache import Entry, content_digest
from halfseen.perceive.identity import EXTRACTOR, TIMELINE
from halfseen.perceive.inputs import Source
from halfseen.perceive.occluders import Occluder, Occlusion
from halfseen.progress import progress


@dataclass(frozen=True)
class Film:
    """Some steps of a video. An occluded film needs the clear one's poses, to know where people are."""

    video: Video
    region: Region | None
    steps: range
    wants_features: bool
    occlusion: Occlusion | None = None
    clear_poses: Poses | None = None

    @classmethod
    def of(cls, source: Source, streams: Collection[str]) -> "Film | None":
        """The whole video, if it has to supply one of `streams`."""
        wants_features = "rgb" in streams and not source.given.features
        if not source.video or not (wants_features or ("pose" in streams and not source.given.poses)):
            return None
        return cls(source.video, source.region, range(max(1, TIMELINE.count(source.video.duration_s))), wants_features)

    def entry(self) -> Entry:
        return Entry(content_digest(self.video.path), EXTRACTOR, self.region, self.steps, self.occlusion)

    def cached(self) -> tuple[Poses, Features | None] | None:
        entry = self.entry()
        poses, features = entry.poses(), entry.features(TIMELINE) if self.wants_features else None
        return (poses, features) if poses and (features or not self.wants_features) else None

    def occluder(self) -> Occluder | None:
        if not (self.occlusion and self.clear_poses):
            return None
        return Occluder(self.occlusion, self.clear_poses, film=int(content_digest(self.video.path)[:8], 16))


def recordings(sources: Sequence[Source], streams: Collection[str]) -> Iterator[Recording]:
    """Each recording, with those of `streams` that it lacks made from its video. One is in memory at a time."""
    films = [Film.of(source, streams) for source in sources]
    seen = look_at([film for film in films if film], "Watching the videos")

    def completed(source: Source, film: Film | None) -> Recording:
        poses, features = next(seen) if film else (None, None)
        return replace(source.given, poses=source.given.poses or poses, features=source.given.features or features)

    return map(completed, sources, films)


def look_at(films: Sequence[Film], title: str) -> Iterator[tuple[Poses, Features | None]]:
    """Always by way of the cache, so that a first run and a second see exactly the same numbers."""
    if missing := [film for film in films if not film.cached()]:
        _fill_cache(missing, title)
    return map(_read_back, films)


def _read_back(film: Film) -> tuple[Poses, Features | None]:
    if not (seen := film.cached()):
        raise OSError(f"the cache was cleared while {film.video.path} was being read; run again")
    poses, features = seen
    return poses, features and replace(features, clarity=poses.clarity())


def _fill_cache(films: Sequence[Film], title: str) -> None:
    from halfseen.perceive import appearance, extractor  # OpenVINO is slow to import, and a full cache needs none

    extractor.pose_model()
    if any(film.wants_features for film in films):
        appearance.backbone()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    stopped = threading.Event()
    with (
        progress(title, sum(len(film.steps) for film in films)) as advance_bar,
        ThreadPoolExecutor(cores) as appearance_pool,
        ThreadPoolExecutor(cores) as film_pool,
    ):

        def advance(steps: float) -> None:
            if stopped.is_set():
                raise CancelledError
            advance_bar(steps)

        def fill(film: Film) -> None:
            pool = appearance_pool if film.wants_features else None
            seen = extractor.extract_film(film.video, film.steps, film.region, film.occluder(), pool, advance)
            film.entry().store(*seen)

        try:
            list(film_pool.map(fill, sorted(films, key=lambda film: -len(film.steps))))
        finally:
            stopped.set()  # or Ctrl-C would wait for the films in hand
