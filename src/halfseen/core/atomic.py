"""Write whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def written_whole(destination: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder. It takes `destination`'s place if the block succeeds."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".halfseen-", dir=destination.parent))
    draft = scratch / destination.name
    try:
        yield draft
        if draft.is_dir() and destination.is_dir():  # a rename cannot replace a folder that holds files
            destination.rename(scratch / f"{destination.name}.old")
        draft.replace(destination)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
