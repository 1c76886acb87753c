"""Where found actions may be written."""

from pathlib import Path

from halfseen.core.errors import InputError

HEADER = b"video,start,end,label,score"


def check_replaceable(path: Path) -> None:
    """Results may replace earlier results, but never somebody's labels."""
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise InputError(f"{path}: results are written as CSV; name a file that ends in .csv")
    if path.exists():
        with path.open("rb") as file:
            if not HEADER.startswith(file.read(len(HEADER))):
                raise InputError(
                    f"{path}: it holds something other than results, which would be lost; choose a new name"
                )
