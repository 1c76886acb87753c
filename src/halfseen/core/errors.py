"""The errors and warnings that users are meant to read."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

MOST_PROBLEMS_SHOWN = 30


class InputError(ValueError):
    """Something the user can put right. Each problem names its place, the offending value and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        lines = [f"{len(self.problems)} problems:", *(f"- {text}" for text in self.problems[:MOST_PROBLEMS_SHOWN])]
        if len(self.problems) > MOST_PROBLEMS_SHOWN:
            lines.append(f"... and {len(self.problems) - MOST_PROBLEMS_SHOWN} more")
        return "\n".join(lines)


class DamagedError(InputError):
    """A file that cannot be read at all. Where it is one recording among others, the others go on."""


class HalfseenWarning(UserWarning):
    """The work went on, but its result may not mean what the user expects."""


class LeftOutWarning(HalfseenWarning):
    """A damaged recording was left out. The command finishes the rest, and then exits with status 2."""


class Problems(list[str]):
    """Gathers problems, so that the user hears of all of them at once."""

    @contextmanager
    def gather(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.extend(error.problems)

    def raise_any(self) -> None:
        if self:
            raise InputError(*dict.fromkeys(self))


def warn(message: str, category: type[HalfseenWarning] = HalfseenWarning) -> None:
    warnings.warn(message, category, stacklevel=3)


def leave_out(damaged: Sequence[InputError], others_remain: bool = True) -> None:
    """Name each damaged recording, as a warning if the work can go on."""
    if damaged and not others_remain:
        raise InputError(*(problem for error in damaged for problem in error.problems))
    for error in damaged:
        warn(f"{error}. It is left out.", LeftOutWarning)
