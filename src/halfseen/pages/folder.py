"""A report's folder: its page, its tables and its media, which are replaced together."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from halfseen.core.atomic import write_text
from halfseen.core.errors import InputError, warn
from halfseen.extraction.inputs import Source
from halfseen.formats import spreadsheet
from halfseen.formats.discovery import Place
from halfseen.formats.outputs import Output, expanded
from halfseen.pages import playback
from halfseen.pages.findings import Findings
from halfseen.pages.plots import COLOURS
from halfseen.pages.templates import render

PAGE = "index.html"
MEDIA = "media"
UNRECORDED_FOOTAGE = re.compile(rb'"(media/\d+\.(?:mp4|m4v|webm|jpg))"')  # as pages of halfseen 0.1 name it


def report_output(
    place: Place, sources: list[Source], tables: list[str], overwrite: bool, inputs: Iterable[object]
) -> Output:
    """The folder at `place` for a report on `sources` with those `tables`, as `Output.folder` takes it."""
    folder = expanded(place)
    if any(file.resolve().is_relative_to(folder.resolve()) for source in sources for file in source.files):
        raise InputError(f"{folder}: it holds the recordings, which would be sent with the report; choose a new folder")
    return Output.folder(folder, "report", overwrite, inputs, names=[PAGE, *(f"{stem}.csv" for stem in tables)])


@dataclass
class Draft:
    """The next report, until it is whole."""

    path: Path
    sources: list[Source]
    private: bool
    media: str = ""  # the folder, as the page names it

    def write_media(self, model: Any = None, actions: pd.DataFrame | None = None) -> dict[str, dict[str, Any]]:
        """Into a folder named for its content, so that the old page keeps its own until the new page is there."""
        folder = self.path / MEDIA / "new"
        folder.mkdir(parents=True)
        parts = playback.write_media(self.sources, folder, model, self.private, actions)
        digest = hashlib.sha256()
        for path in sorted(folder.iterdir()):
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        self.media = f"{MEDIA}/{digest.hexdigest()[:8]}/"
        folder.rename(self.path / self.media)
        return parts

    def write_page(self, template: str, title: str, said: Findings, classes: list[str], shifts: list[Any]) -> None:
        values, files = said
        for stem, table in files.items():
            spreadsheet.write(table.round(3), self.path / f"{stem}.csv")
        data = {"classes": classes, "colours": COLOURS, "shifts": shifts, "media": self.media}
        page = render(template, title=title, data=data, files=files, private=self.private, **values)
        write_text(self.path / PAGE, page)


@contextmanager
def drafted(output: Output, sources: list[Source], private: bool) -> Iterator[Draft]:
    """Yield the draft of a report on `sources`, which then takes the place of the one in `output`."""
    page = output.path / PAGE
    # An old page's footage is the original files, which must not outlive it in a folder that is sent.
    old_page = page.read_bytes() if output.overwrite and page.exists() else b""
    superseded = UNRECORDED_FOOTAGE.findall(old_page) if b"function receiveSkeletons" in old_page else []
    with output.writing(superseded=map(bytes.decode, superseded)) as folder:
        yield (draft := Draft(folder, sources, private))
        ours = {path.relative_to(folder) for path in (folder / draft.media).iterdir()}
    there = {path.relative_to(output.path) for path in (output.path / MEDIA).rglob("[!.]*") if path.is_file()}
    if others := sorted(there - ours):
        warn(f"{output.path} also holds {len(others)} file(s), such as {others[0]}, that are not this report's.")
