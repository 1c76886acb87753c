"""Fills the cache. Jobs share threads, the processes of a large machine, or a cluster."""

import os
import socket
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from halfseen.cluster import CORES_A_JOB, spread
from halfseen.core.errors import DamagedError, InputError
from halfseen.extraction.cache import content_digest, is_writable, tidy_cache
from halfseen.extraction.collecting import Extracted
from halfseen.extraction.job import Job
from halfseen.extraction.pipeline import tracker_maker
from halfseen.extraction.streams import extractors
from halfseen.hardware import CORES, Hardware, device_named
from halfseen.progress import following, progress

CORES_A_PROCESS = 4  # more threads would mostly wait for Python's lock
STEPS_WORTH_A_PROCESS = 800

Advance = Callable[[float], None]
Outcome = list[Extracted] | DamagedError
Kept = TypeVar("Kept")


def fill_cache(jobs: Sequence[Job], title: str, hardware: Hardware) -> dict[Job, DamagedError]:
    """Run the `jobs`, with `title` on the progress bar. Returns those whose video could not be decoded."""
    if not jobs:
        return {}
    tidy_cache()
    jobs = sorted(jobs, key=lambda job: -len(job.steps))
    steps = sum(len(job.steps) for job in jobs)
    device = device_named(hardware.device) if any(job.streams for job in jobs) else "cpu"
    processes = min(CORES // CORES_A_PROCESS, len(jobs), steps // STEPS_WORTH_A_PROCESS)
    with progress(title, steps) as advance:
        if hardware.ray:
            errors = _on_cluster(jobs, hardware.ray, advance)
        elif processes > 1 and is_writable():
            errors = _on_processes(jobs, processes, device, advance)
        else:
            errors = _on_threads(jobs, CORES, device, advance, _store)
    return {job: error for job, error in zip(jobs, errors, strict=True) if error}


def _store(job: Job, outcome: Outcome) -> DamagedError | None:
    if isinstance(outcome, DamagedError):
        return outcome
    job.store(outcome)
    return None


def _on_threads(
    jobs: Sequence[Job], cores: int, device: str, advance: Advance, keep: Callable[[Job, Outcome], Kept]
) -> list[Kept]:
    stopped = threading.Event()

    def advance_unless_stopped(steps: float) -> None:
        if stopped.is_set():
            raise CancelledError
        advance(steps)

    def one(job: Job) -> Kept:
        try:
            return keep(job, job.run(device, slow_pool, advance_unless_stopped, max(1, cores // len(jobs))))
        except DamagedError as error:
            return keep(job, error)

    for tracking in {job.source.options.tracking for job in jobs}:
        tracker_maker(tracking)  # before the threads, or each would load its own weights
    for options, name in {(job.source.options, name) for job in jobs for name in job.streams}:
        extractors(options)[name].load(device)
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # on pictures this small, its threads spin more than they help
    with ThreadPoolExecutor(cores) as slow_pool, ThreadPoolExecutor(cores) as job_pool:
        try:
            return list(job_pool.map(one, jobs))
        finally:
            stopped.set()  # or Ctrl-C would wait for the videos in hand
            cv2.setNumThreads(opencv_threads)


def _on_processes(jobs: Sequence[Job], count: int, device: str, advance: Advance) -> list[DamagedError | None]:
    from joblib import Parallel, delayed

    cores = -(-CORES // count)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        tally = np.memmap(Path(scratch, "steps"), float, "w+", shape=count)  # joblib shares a map, not a copy
        tasks = (delayed(_in_process)(jobs[n::count], cores, device, tally, n, os.getpid()) for n in range(count))
        with following(tally.sum, advance):
            shares = Parallel(count, max_nbytes=None)(tasks)
    return [shares[index % count][index // count] for index in range(len(jobs))]


def _in_process(
    jobs: Sequence[Job], cores: int, device: str, tally: np.ndarray, number: int, parent: int
) -> list[DamagedError | None]:
    def advance(steps: float) -> None:
        if os.getppid() != parent:  # it was killed, and nobody waits for the rest
            os._exit(1)
        tally[number] += steps

    return _on_threads(jobs, cores, device, advance, _store)


def _on_cluster(jobs: Sequence[Job], address: str, advance: Advance) -> list[DamagedError | None]:
    errors = {}
    for number, outcome in spread(address, _on_node, jobs):
        errors[number] = _store(jobs[number], outcome)
        advance(len(jobs[number].steps))
    return [errors[number] for number in range(len(jobs))]


def _on_node(job: Job) -> Outcome:
    if not job.video.path.exists() or content_digest(*job.video.files) != job.content:
        raise InputError(f"{job.video.path}: {socket.gethostname()} lacks this video; share it at the same path")
    return _on_threads([job], CORES_A_JOB, "cpu", lambda steps: None, lambda job, outcome: outcome)[0]
