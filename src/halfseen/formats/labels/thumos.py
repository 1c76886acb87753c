"""THUMOS text: `video start end` in a file named for the class, or `video start end class score`."""

import re
from collections import Counter
from pathlib import Path

from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import Cells, action

LINE = re.compile(r"\s*([^\s,;]+)\s+(\d[\d.]*)\s+(\d[\d.]*)(?:\s+(\S+))?(?:\s+(\S+))?\s*")


def read(path: Path, lines: list[str]) -> Cells | None:
    """None if the first line is not of that form."""
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not numbered or not LINE.fullmatch(numbered[0][1]) or set(numbered[0][1].split()) <= {"0", "1"}:
        return None
    rows = []
    of_file = re.sub(r"_(test|val|validation|train)$", "", path.stem)
    if of_file == "Ambiguous":
        return Cells.of([], left_out=Counter({"ambiguous action(s)": len(numbered)}), whole=True)
    for number, line in numbered:
        if not (match := LINE.fullmatch(line)):
            raise InputError(f"{path}, line {number}: {line[:80]!r} is not `video start end`; correct it")
        video, start, end, label, score = match.groups()
        rows.append((number, action(video, start, end, label or of_file, **({"score": score} if score else {}))))
    return Cells.of(rows, "line ", whole=True)
