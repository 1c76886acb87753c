"""The `halfseen` command: argument parsing and printing, nothing else."""

import gc
import sys
import warnings
from typing import Any

from typer import Typer

import halfseen as hs
from halfseen.cli import files, models, studies, viewing
from halfseen.core.errors import HalfseenWarning, InputError, LeftOutWarning

app = Typer(
    help=hs.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for commands in (models, viewing, files, studies):
    app.add_typer(commands.app)


def main() -> None:
    gc.set_threshold(100_000)  # importing PyTorch makes a million lasting objects, not worth searching for garbage
    said = set[str]()
    left_out = set[str]()

    def show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if str(message) not in said:
            print(f"Warning: {message}", file=sys.stderr)
        said.add(str(message))
        if issubclass(category, LeftOutWarning):
            left_out.add(str(message))

    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    warnings.simplefilter("always", HalfseenWarning)
    warnings.showwarning = show_warning
    try:
        try:
            app(prog_name="halfseen")
        except SystemExit as done:
            if done.code or not left_out:
                raise
            raise InputError(f"{len(left_out)} damaged file(s), named above, were left out; the rest is done") from None
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # nor on the way out
