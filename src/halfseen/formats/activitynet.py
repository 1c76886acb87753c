"""ActivityNet JSON: ground truth under `database`, or detections under `results`."""

import math
from pathlib import Path

import pandas as pd
from pydantic import BaseModel, ValidationError

from halfseen.core.errors import InputError


class _Action(BaseModel, coerce_numbers_to_str=True):
    label: str
    segment: tuple[float, float]
    score: float = 1.0


class _Video(BaseModel):
    subset: str = ""
    annotations: list[_Action] = []


class _File(BaseModel):
    database: dict[str, _Video] | None = None
    results: dict[str, list[_Action]] | None = None


def read(path: Path) -> pd.DataFrame:
    """Rows indexed by their place in the file. A video without actions gets a `background` row."""
    try:
        file = _File.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        first = error.errors()[0]
        place = "/".join(map(str, first["loc"])) or "the top"
        raise InputError(f"{path}: not ActivityNet JSON at {place}: {first['msg']}; put that right") from error
    if file.database is None and file.results is None:
        raise InputError(f"{path}: not ActivityNet JSON; it needs a 'database' or a 'results' entry")
    videos = file.database or {name: _Video(annotations=found) for name, found in (file.results or {}).items()}
    empty = _Action(label="background", segment=(math.nan, math.nan))
    rows = {
        f"{name} entry {number}": (name, *action.segment, action.label, action.score, video.subset)
        for name, video in videos.items()
        for number, action in enumerate(video.annotations or [empty], 1)
    }
    table = pd.DataFrame(list(rows.values()), list(rows), ["video", "start", "end", "label", "score", "subset"])
    return table.drop(columns="subset" if file.database is None else "score")
