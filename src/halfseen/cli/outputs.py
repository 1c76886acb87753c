"""What the commands write."""

from pathlib import Path
from typing import Any

from halfseen.core.errors import InputError


def check_output(output: Path | None, is_clips: bool, *inputs: Path | None) -> None:
    from halfseen.formats.labels import writing

    if output:
        if any(path and path.resolve() == output.resolve() for path in inputs):
            raise InputError(f"{output}: that is an input, which would be lost; choose a new name")
        writing.check_format(output, is_clips)
        writing.check_replaceable(output)


def put_out(rows: Any, output: Path | None, videos: list[Path] | None = None) -> None:
    from halfseen.formats import catalogue, spreadsheet
    from halfseen.formats.labels import writing

    if output:
        writing.write_labels(rows, output, catalogue.Catalogue(videos).video_paths())
        print(f"Saved {len(rows)} rows in {output}")
    else:
        print(spreadsheet.text(rows), end="")
