"""Write whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SCRATCH_PREFIX = ".halfseen-"
MARKER = ".halfseen.{purpose}"


@contextmanager
def written_whole(destination: Path) -> Iterator[Path]:
    """Yield a path at which to make a file, or a folder that is new. It takes `destination`'s place at the end."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=destination.parent))
    draft = scratch / destination.name
    try:
        yield draft
        if draft.is_file():
            with draft.open("r+b") as file:  # a full disk or a power cut may only show now
                os.fsync(file.fileno())
        draft.replace(destination)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as draft:
        draft.write_text(text, "utf-8", newline="")
