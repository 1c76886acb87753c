"""Lists of names, which the command line joins with commas and Python may give either way."""

from collections.abc import Sequence


def listed(names: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
