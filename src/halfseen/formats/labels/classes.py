"""The names of numbered classes."""

import re
from os import PathLike
from pathlib import Path

from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import ClassNames
from halfseen.formats.reading import read_text, reading

NUMBERED = re.compile(r"(\d{1,9})[\s,;:]+(\S.*)")


def class_names(classes: ClassNames, encoding: str | None = None) -> dict[str, str]:
    """Each number's name. `classes` count from 0, unless each starts with its number. `encoding` is their file's."""
    if isinstance(classes, str) and "," in classes and not Path(classes[:200]).is_file():
        names = classes.split(",")
    elif isinstance(classes, str | PathLike):
        path = Path(classes).expanduser()
        if not path.is_file():
            raise InputError(f"--classes {path}: no such file; give a file of names, or names between commas")
        with reading(path, "class names; write one on each line"):
            names = read_text(path, encoding=encoding).strip().splitlines()
    else:
        names = [str(name) for name in classes]
    numbered = [found for name in names if (found := NUMBERED.fullmatch(name.strip()))]
    if len(numbered) == len(names):
        return {str(int(found[1])): found[2] for found in numbered}
    return {str(number): name.strip() for number, name in enumerate(names)}
