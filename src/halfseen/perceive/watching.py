"""Fills the cache. Films share threads, the processes of a large machine, or a cluster."""

import os
import socket
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from halfseen.cluster import CORES_A_JOB, spread
from halfseen.core.errors import DamagedError, InputError
from halfseen.hardware import CORES, Hardware, device_named
from halfseen.perceive import appearance, extractor
from halfseen.perceive.cache import Seen, content_digest, tidy_cache
from halfseen.perceive.film import Film
from halfseen.progress import progress

CORES_A_PROCESS = 4  # more threads would mostly wait for Python's lock
STEPS_WORTH_A_PROCESS = 800

Advance = Callable[[float], None]
Kept = TypeVar("Kept")


def watch(films: Sequence[Film], title: str, hardware: Hardware) -> dict[Film, DamagedError]:
    """Returns the films that could not be decoded."""
    tidy_cache()
    films, steps = sorted(films, key=lambda film: -len(film.steps)), sum(len(film.steps) for film in films)
    device = device_named(hardware.device) if any(film.wants_features for film in films) else "cpu"
    processes = min(CORES // CORES_A_PROCESS, len(films), steps // STEPS_WORTH_A_PROCESS)
    with progress(title, steps) as advance:
        if hardware.ray:
            errors = _on_cluster(films, hardware.ray, advance)
        elif processes > 1:
            errors = _on_processes(films, processes, device, advance)
        else:
            errors = _on_threads(films, CORES, device, advance, _store)
    return {film: error for film, error in zip(films, errors, strict=True) if error}


def _store(film: Film, seen: Seen | DamagedError) -> DamagedError | None:
    if isinstance(seen, DamagedError):
        return seen
    film.entry().store(*seen)
    return None


def _on_threads(
    films: Sequence[Film], cores: int, device: str, advance: Advance, keep: Callable[[Film, Seen | DamagedError], Kept]
) -> list[Kept]:
    stopped, opencv_threads = threading.Event(), cv2.getNumThreads()

    def advance_unless_stopped(steps: float) -> None:
        if stopped.is_set():
            raise CancelledError
        advance(steps)

    def one(film: Film) -> Kept:
        looks = appearance.Appearance(film.extractor, appearance_pool, device) if film.wants_features else None
        try:
            return keep(film, extractor.extract_film(film, looks, advance_unless_stopped, max(1, cores // len(films))))
        except DamagedError as error:
            return keep(film, error)

    extractor.pose_model()  # before the threads, or each would load its own
    for wanted in {film.extractor for film in films if film.wants_features}:
        appearance.backbone(wanted, device)
    cv2.setNumThreads(1)  # on pictures this small, its threads spin more than they help
    with ThreadPoolExecutor(cores) as appearance_pool, ThreadPoolExecutor(cores) as film_pool:
        try:
            return list(film_pool.map(one, films))
        finally:
            stopped.set()  # or Ctrl-C would wait for the films in hand
            cv2.setNumThreads(opencv_threads)


def _on_processes(films: Sequence[Film], count: int, device: str, advance: Advance) -> list[DamagedError | None]:
    from loky import ProcessPoolExecutor  # unlike Python's own, it does not run the user's script again

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        tally = np.memmap(path := Path(scratch, "steps"), float, "w+", shape=count)
        pool, shown = ProcessPoolExecutor(count), 0.0
        try:
            shares = [
                pool.submit(_share, films[n::count], -(-CORES // count), device, path, n, os.getpid())
                for n in range(count)
            ]
            while wait(shares, 0.2).not_done:
                advance((done := tally.sum()) - shown)
                shown = done
            return [shares[index % count].result()[index // count] for index in range(len(films))]
        finally:
            pool.shutdown(kill_workers=True)


def _share(
    films: Sequence[Film], cores: int, device: str, tally_path: Path, number: int, parent: int
) -> list[DamagedError | None]:
    tally = np.memmap(tally_path, float, "r+")

    def advance(steps: float) -> None:
        if os.getppid() != parent:  # it was killed, and nobody waits for the rest
            os._exit(1)
        tally[number] += steps

    return _on_threads(films, cores, device, advance, _store)


def _on_cluster(films: Sequence[Film], address: str, advance: Advance) -> list[DamagedError | None]:
    errors = {}
    for number, seen in spread(address, _seen_elsewhere, films):
        errors[number] = _store(films[number], seen)
        advance(len(films[number].steps))
    return [errors[number] for number in range(len(films))]


def _seen_elsewhere(film: Film) -> Seen | DamagedError:
    if not film.video.path.exists() or content_digest(*film.video.files) != film.content:
        raise InputError(f"{film.video.path}: {socket.gethostname()} lacks this video; share it at the same path")
    return _on_threads([film], CORES_A_JOB, "cpu", lambda steps: None, lambda film, seen: seen)[0]
