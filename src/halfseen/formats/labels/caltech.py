"""The Caltech Behavior Annotator's text, as in CRIM13 and MARS. Frames count from 1, and an end is inclusive."""

import re

from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import BACKGROUND, Cells, action
from halfseen.formats.labels.per_frame import IN_FRAMES, NOTHING

TITLE = "Caltech Behavior Annotator - Annotation File"
STREAM = re.compile(r"(S\d+):\s*start\s+end\s+type")
BOUT = re.compile(r"(\d{1,9})\s+(\d{1,9})\s+(\S.*)")
FILLERS = {*NOTHING, "other", "base"}  # the tool gives every frame a behaviour


def is_annotation(text: str) -> bool:
    """Whether `text` is in this format."""
    return text[:200].lstrip().startswith(TITLE)


def read(name: str, text: str) -> Cells:
    """The bouts in `text`, of the recording `name`. Each stream is a tier."""
    rows = []
    stream = None
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if heading := STREAM.fullmatch(line):
            stream = heading[1]
        elif stream and line.strip("-"):
            if not (bout := BOUT.fullmatch(line)):
                raise InputError(f"line {number}: {line[:80]!r} is not `start end type`; correct it")
            if bout[3].lower() not in FILLERS:
                rows.append((number, action(name, max(int(bout[1]) - 1, 0), int(bout[2]), bout[3], tier=stream)))
    if not stream:
        raise InputError("it has no stream, which starts with `S1: start end type`; save it from the annotator again")
    return Cells.of(rows or [(1, action(name, None, None, BACKGROUND))], "line ", units=IN_FRAMES, whole=True)
