"""Output folders, which are marked as ours so that a rerun overwrites nothing of anybody else's."""

from pathlib import Path

from halfseen.core.atomic import MARKER
from halfseen.core.errors import InputError


def claim(folder: Path, purpose: str) -> None:
    """The folder must be new, empty, or one that the same command made."""
    marker = folder / MARKER.format(purpose=purpose)
    if (
        folder.exists()
        and not marker.exists()
        and (folder.is_file() or any(not p.name.startswith(".") for p in folder.iterdir()))
    ):
        raise InputError(f"{folder}: it holds files that this might overwrite; choose a new folder with -o")
    folder.mkdir(parents=True, exist_ok=True)
    marker.touch()
