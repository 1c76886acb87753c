"""What the commands write. Each imports what it needs when it runs, so that --help is quick."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from halfseen.formats.outputs import Output

Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace something that this command did not write, or that was changed since.")
]


def recording_files(inputs: Mapping[str, Any]) -> Iterable[Path]:
    """The files that a command's `inputs` name."""
    from halfseen.extraction.inputs import Inputs
    from halfseen.formats.outputs import files_of

    return files_of(Inputs(**inputs))


def put_out(
    rows: Any, output: "Output | None", videos: list[Path] | None = None, notes: Mapping[str, Any] | None = None
) -> None:
    """Write `rows` to `output`, with links to their `videos` and with `notes` in its record, or else print them."""
    from halfseen.formats import catalogue, spreadsheet
    from halfseen.formats.labels import writing

    if output:
        writing.write_labels(rows, output, catalogue.Catalogue(videos).video_paths(), notes)
        print(f"Saved {len(rows)} rows in {output.path}")
    else:
        print(spreadsheet.text(rows), end="")
