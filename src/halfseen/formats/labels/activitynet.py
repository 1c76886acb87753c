"""ActivityNet JSON: ground truth under `database`, or detections under `results`."""

import json
from typing import Any

import pandas as pd
from pydantic import BaseModel

from halfseen.formats.labels.cells import BACKGROUND, Cells, action, extras


class _Action(BaseModel, coerce_numbers_to_str=True, extra="allow"):
    label: str
    segment: tuple[float, float]


class _Video(BaseModel):
    subset: str = ""
    annotations: list[_Action]


class _File(BaseModel):
    database: dict[str, _Video] = {}
    results: dict[str, list[_Action]] = {}


def read(document: Any) -> Cells:
    """A video without actions gets a `background` row."""
    file, rows = _File.model_validate(document), []
    for name, video in (file.database or {k: _Video(annotations=found) for k, found in file.results.items()}).items():
        subset = {"subset": video.subset} if video.subset else {}
        if not video.annotations:
            rows.append((name, action(name, None, None, BACKGROUND, **subset)))
        for number, one in enumerate(video.annotations, 1):
            others = {
                key: value for key, value in (one.model_extra or {}).items() if not isinstance(value, list | dict)
            }
            rows.append((f"{name} entry {number}", action(name, *one.segment, one.label, **others | subset)))
    return Cells.of(rows)


def text(rows: pd.DataFrame) -> str:
    videos: dict[str, Any] = {}
    for row in rows.to_dict("records"):
        video = videos.setdefault(row["video"], {"subset": extras(row).get("subset", ""), "annotations": []})
        if pd.notna(row["start"]):
            video["annotations"].append({"label": row["label"], "segment": [row["start"], row["end"]], **extras(row)})
    results = {"results": {name: video["annotations"] for name, video in videos.items()}, "external_data": {}}
    return json.dumps({"version": "halfseen", **(results if "score" in rows else {"database": videos})}, default=str)
