"""Progress and remarks, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

LOG_LINE_EVERY_S = 15

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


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
            if bar.disable and time.monotonic() - said > LOG_LINE_EVERY_S:
                said = time.monotonic()
                say(f"{title}: {bar.tasks[0].percentage:.0f}%")

        yield advance
    say(f"{title}: done in {time.monotonic() - started:.1f} s")
