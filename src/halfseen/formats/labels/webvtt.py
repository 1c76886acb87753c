"""WebVTT subtitles, for any video player. A note before each cue holds what the cue cannot."""

import html
import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import Cells, Context, Extras, action, extras
from halfseen.formats.reading import read_text

NOTE = "NOTE halfseen "
POINT_SHOWN_S = 0.5


def read(path: Path, context: Context) -> Cells:
    blocks = re.split(r"\n{2,}", read_text(path).replace("\r\n", "\n"))
    if not blocks[0].startswith("WEBVTT"):
        raise InputError("it does not start with WEBVTT; save it as WebVTT again")
    rows: list[tuple[int, dict[str, Any]]] = []
    noted: dict[str, Any] = {}
    for block in blocks[1:]:
        if block.startswith(NOTE):
            noted = Extras.validate_json(block.removeprefix(NOTE))
        elif cue := re.match(r"(?:.*\n)?(\S+)[ \t]+-->[ \t]+(\S+).*\n((?s:.*))", block):
            label = html.unescape(re.sub("<[^<>]*>", "", cue[3]))
            rows.append((len(rows) + 1, action(path.stem, cue[1], cue[2], label) | noted))
            noted = {}
    return Cells.of(rows, "cue ")


def text(rows: pd.DataFrame, video: str, media: Path) -> str:
    blocks = ["WEBVTT - halfseen"]
    for row in rows.to_dict("records"):
        start, end, noted = row["start"], row["end"], {"video": video, **extras(row)}
        if _clock(start) == _clock(end):  # a player shows no cue that has no length
            noted["end"], end = round(end, 3), end + POINT_SHOWN_S
        blocks.append(NOTE + json.dumps(noted, default=str).replace(">", "\\u003e"))
        label = html.escape(row["label"], quote=False).replace("\n", "&#10;").replace("\r", "&#13;")
        blocks.append(f"{_clock(start)} --> {_clock(end)}\n{label}")
    return "\n\n".join(blocks) + "\n"


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
