"""WebVTT subtitles, for any video player. A note before each cue holds what the cue cannot."""

import html
import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import (
    BACKGROUND,
    OFFSET,
    Cells,
    Context,
    Extras,
    action,
    background_note,
    extras,
    noted_background,
)
from halfseen.formats.labels.media import Linked
from halfseen.formats.reading import read_text

NOTE = "NOTE halfseen "
FILE_NOTE = "NOTE halfseen-file "
POINT_SHOWN_S = 0.5


def read(path: Path, context: Context) -> Cells:
    """Each cue of the file at `path` is an action."""
    blocks = re.split(r"\n{2,}", read_text(path, encoding=context.encoding).replace("\r\n", "\n"))
    if not blocks[0].startswith("WEBVTT"):
        raise InputError("it does not start with WEBVTT; save it as WebVTT again")
    rows: list[tuple[int, dict[str, Any]]] = []
    noted: dict[str, Any] = {}
    for block in blocks[1:]:
        if block.startswith(FILE_NOTE):
            facts = Extras.validate_json(block.removeprefix(FILE_NOTE))
            rows = [(number, {OFFSET: facts["player_offset_s"] or None} | row) for number, row in rows]
            rows += [(0, row) for row in noted_background(str(facts["video"]), str(facts[BACKGROUND]))]
        elif block.startswith(NOTE):
            noted = Extras.validate_json(block.removeprefix(NOTE))
        elif cue := re.match(r"(?:.*\n)?(\S+)[ \t]+-->[ \t]+(\S+).*\n((?s:.*))", block):
            label = html.unescape(re.sub("<[^<>]*>", "", cue[3]))
            rows.append((len(rows) + 1, action(path.stem, cue[1], cue[2], label) | noted))
            noted = {}
    return Cells.of(rows, "cue ", player_clock=True)


def text(rows: pd.DataFrame, video: str, file: Path, destination: Path) -> str:
    """Subtitles for the `rows` of the recording `video`, which is in `file`. They do not depend on `destination`."""
    media = Linked.of(file)
    facts = {"video": video, BACKGROUND: background_note(rows), "player_offset_s": media.player_offset_s}
    blocks = ["WEBVTT - halfseen"]
    for row in rows[rows.label != BACKGROUND].sort_values(["start", "end"], kind="stable").to_dict("records"):
        start = row["start"] + media.player_offset_s
        end = row["end"] + media.player_offset_s
        noted = {"video": video, **extras(row)}
        if _clock(start) == _clock(end):  # a player shows no cue that has no length
            noted["end"] = round(end, 3)
            end = end + POINT_SHOWN_S
        blocks.append(NOTE + _escaped(noted))
        label = html.escape(row["label"], quote=False).replace("\n", "&#10;").replace("\r", "&#13;")
        blocks.append(f"{_clock(start)} --> {_clock(end)}\n{label}")
    return "\n\n".join([*blocks, FILE_NOTE + _escaped(facts)]) + "\n"


def _escaped(noted: dict[str, Any]) -> str:
    """A note may not hold `-->`."""
    return json.dumps(noted, default=str).replace(">", "\\u003e")


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
