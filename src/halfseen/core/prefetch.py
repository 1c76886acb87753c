"""Work done on other threads, a little ahead of its use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def prefetched(work: Callable[..., Result], jobs: Iterable[tuple[object, ...]], threads: int) -> Iterator[Result]:
    """Results in order. With no `threads`, each is made only when it is asked for."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads or 1) as pool:
        for job in jobs:
            waiting.append(pool.submit(work, *job))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (result.result() for result in waiting)
