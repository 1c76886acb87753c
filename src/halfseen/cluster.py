"""Spreading work over a Ray cluster, whose machines see the inputs at the same paths as this one does."""

import os
import socket
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from halfseen.core.errors import InputError

CORES_A_JOB = 2
RETRIES = 10
CONNECT_S = 5
Job = TypeVar("Job")
Result = TypeVar("Result")


def spread(
    address: str, work: Callable[[Job], Result], jobs: Iterable[Job], threads: int = CORES_A_JOB
) -> Iterator[tuple[int, Result]]:
    """Each job's number and result, as it finishes. The job of a worker that dies goes to another."""
    ray = connected(address)
    cores = min(threads, max(1, *(int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"])))
    settings = {name: value for name, value in os.environ.items() if name.startswith("HALFSEEN_")}
    settings |= {"OMP_NUM_THREADS": str(min(threads, max(cores, CORES_A_JOB))), "OMP_WAIT_POLICY": "PASSIVE"}
    task = ray.remote(_on_worker).options(num_cpus=cores, max_retries=RETRIES, runtime_env={"env_vars": settings})
    shared_work = ray.put(work)
    numbered = enumerate(jobs)
    running = dict[Any, int]()
    try:
        while True:
            # Only so many wait, since a job may hold a whole recording.
            room = max(2, int(2 * ray.cluster_resources().get("CPU", 0) / cores)) - len(running)
            for number, job in islice(numbered, max(room, 0)):
                running[task.remote(shared_work, job, Path.cwd())] = number
            if not running:
                return
            (done,), _ = ray.wait([*running])
            number = running.pop(done)  # cancelling a job just as it ends can crash Ray's client
            result, warned = ray.get(done)
            for warning in warned:
                warnings.warn(warning, stacklevel=2)
            if isinstance(result, InputError | OSError):
                raise result
            yield number, result
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError, ray.exceptions.OutOfMemoryError) as error:
        raise InputError(f"{address}: a job ended {RETRIES} workers ({type(error).__name__}); check memory") from error
    finally:
        for left in running:
            ray.cancel(left, force=True)


def connected(address: str) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise InputError('--ray needs the ray package; run pip install "halfseen[ray]"') from error
    if not ray.is_initialized():
        try:
            if address != "auto":  # Ray itself would go on trying for minutes
                host, _, port = address.removeprefix("ray://").rpartition(":")
                socket.create_connection((host, int(port)), CONNECT_S).close()
            ray.init(address, log_to_driver=False, logging_level="ERROR")
        except (OSError, ValueError, OverflowError, RuntimeError) as error:
            raise InputError(
                f"no Ray cluster answers at {address!r} ({error}); start one with `ray start`, and give its HOST:PORT"
            ) from error
    return ray


def _on_worker(work: Callable[[Job], Result], job: Job, folder: Path) -> tuple[Result | Exception, list[Any]]:
    """The result, or an error that is meant for the user, and the warnings."""
    with suppress(OSError):  # only relative paths need it
        os.chdir(folder)
    with warnings.catch_warnings(record=True) as warned:
        try:
            result: Result | Exception = work(job)
        except (InputError, OSError) as error:
            result = error
    return result, [one.message for one in warned]
