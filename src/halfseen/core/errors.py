"""The errors and warnings that users are meant to read."""

from collections.abc import Iterator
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


class HalfseenWarning(UserWarning):
    """The work went on, but its result may not mean what the user expects."""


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
