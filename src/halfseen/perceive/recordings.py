"""Completes recordings from their videos, by way of the cache."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from halfseen.core.ahead import ahead
from halfseen.core.errors import DamagedError, leave_out
from halfseen.core.recording import Recording
from halfseen.core.skeleton import Skeleton
from halfseen.formats.depth import read_depth
from halfseen.hardware import CORES, ON_PROCESSOR, Hardware
from halfseen.perceive.cache import Seen
from halfseen.perceive.depth_maps import describe_depth
from halfseen.perceive.film import Film
from halfseen.perceive.inputs import Source


def recordings(
    sources: Sequence[Source],
    streams: Collection[str],
    skeleton: Skeleton | None = None,
    hardware: Hardware = ON_PROCESSOR,
) -> Iterator[Recording]:
    """Each recording, with those of `streams` that it lacks made from its video, and its poses as `skeleton`.

    Few are in memory at a time. One that turns out to be damaged is left out.
    """
    films = [Film.of(source, streams) for source in sources]
    broken = _watch([film for film in films if film and not film.entry().exists()], "Watching the videos", hardware)

    def completed(source: Source, film: Film | None) -> Recording | DamagedError:
        if film in broken:
            return broken[film]
        try:
            poses, features = _seen(film, hardware) if film else (None, None)
            depth = describe_depth(read_depth(source.depth)) if source.depth and "depth" in streams else None
        except DamagedError as error:
            return error
        poses = source.given.poses or poses
        poses = poses.as_layout(skeleton) if poses and skeleton else poses
        return replace(source.given, poses=poses, features=source.given.features or features, depth=depth)

    def whole() -> Iterator[Recording]:
        damaged = []
        for result in ahead(completed, zip(sources, films, strict=True), CORES if "depth" in streams else 0):
            if isinstance(result, DamagedError):
                damaged.append(result)
            else:
                yield result
        leave_out(damaged, others_remain=len(damaged) < len(sources))

    return whole()


def look_at(films: Sequence[Film], title: str, hardware: Hardware) -> Iterator[Seen]:
    """For films that are known to be sound."""
    broken = _watch([film for film in films if not film.entry().exists()], title, hardware)
    leave_out([*broken.values()], others_remain=False)
    return (_seen(film, hardware) for film in films)


def _watch(films: Sequence[Film], title: str, hardware: Hardware) -> dict[Film, DamagedError]:
    if not films:
        return {}
    from halfseen.perceive.watching import watch  # OpenVINO is slow to import, and a full cache needs none

    return watch(films, title, hardware)


def _seen(film: Film, hardware: Hardware) -> Seen:
    """Always from the cache, so that a first run and a second see exactly the same numbers."""
    if not (cached := film.entry().read()):  # it is damaged, or somebody has just cleared it
        for error in _watch([film], "Watching again", hardware).values():
            raise error
        cached = film.entry().read()
    if not cached:
        raise OSError(f"the cache does not keep what was made of {film.video.path}; set HALFSEEN_CACHE")
    poses, features = cached
    return poses, features and replace(features, clarity=poses.clarity())
