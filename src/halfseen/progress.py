"""Progress and remarks, on standard error."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import Progress

LOG_LINE_EVERY_S = 15
WORTH_SAYING_S = 1
Item = TypeVar("Item")

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
latest: list[Any] = ["", 0.0]  # the title and finished share of what advanced last, for a page to show


def say(text: str) -> None:
    console.print(text)


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar or, where there is no terminal, prints a line now and then."""
    started = said = time.monotonic()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=total)

        def advance(amount: float) -> None:
            nonlocal said
            bar.advance(task, amount)
            latest[:] = title, bar.tasks[0].percentage / 100
            if bar.disable and time.monotonic() - said > LOG_LINE_EVERY_S:
                said = time.monotonic()
                say(f"{title}: {bar.tasks[0].percentage:.0f}%")

        yield advance
    if (took_s := time.monotonic() - started) > WORTH_SAYING_S:
        say(f"{title}: done in {took_s:.1f} s")


def tracked(title: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    with progress(title, total) as advance:
        for item in items:
            yield item
            advance(1)


@contextmanager
def following(done: Callable[[], float], advance: Callable[[float], None]) -> Iterator[None]:
    """Meanwhile, `advance` a bar by however much `done` grows, for work in other processes."""
    over = threading.Event()

    def follow() -> None:
        shown = 0.0
        while not over.wait(0.2):
            advance((now := done()) - shown)
            shown = now

    (thread := threading.Thread(target=follow)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()
