"""The `halfseen` command: argument parsing and printing, nothing else."""

import sys
import warnings
from typing import Any

from halfseen.cli.commands import app
from halfseen.core.errors import HalfseenWarning, InputError


def main() -> None:
    warnings.simplefilter("always", HalfseenWarning)
    warnings.showwarning = _show_warning
    try:
        app(prog_name="halfseen")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)
