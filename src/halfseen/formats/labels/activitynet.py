"""ActivityNet JSON: ground truth under `database`, or detections under `results`."""

import json
from typing import Any

import pandas as pd
from pydantic import BaseModel

from halfseen.formats.labels.cells import BACKGROUND, Cells, action, background_note, extras, noted_background


class _Action(BaseModel, coerce_numbers_to_str=True, extra="allow"):
    label: str
    segment: tuple[float, float]


class _Video(BaseModel):
    subset: str = ""
    annotations: list[_Action]


class _File(BaseModel):
    database: dict[str, _Video] = {}
    results: dict[str, list[_Action]] = {}
    halfseen_background: dict[str, str] = {}  # a `background_note` for each video that has such rows


def read(document: Any) -> Cells:
    """A video without actions gets a `background` row."""
    file = _File.model_validate(document)
    rows = []
    for name, video in (file.database or {k: _Video(annotations=found) for k, found in file.results.items()}).items():
        subset = {"subset": video.subset} if video.subset else {}
        if name in file.halfseen_background:
            rows += [(name, row) for row in noted_background(name, file.halfseen_background[name])]
        elif not video.annotations:
            rows.append((name, action(name, None, None, BACKGROUND, **subset)))
        for number, one in enumerate(video.annotations, 1):
            others = {
                key: value for key, value in (one.model_extra or {}).items() if not isinstance(value, list | dict)
            }
            rows.append((f"{name} entry {number}", action(name, *one.segment, one.label, **others | subset)))
    is_marked_in_part = any(row["label"] == BACKGROUND and row["start"] is not None for _, row in rows)
    return Cells.of(rows, whole=not is_marked_in_part)


def text(rows: pd.DataFrame) -> str:
    """`rows` that have a score are results, and others ground truth."""
    videos: dict[str, Any] = {}
    for row in rows.to_dict("records"):
        video = videos.setdefault(row["video"], {"subset": extras(row).get("subset", ""), "annotations": []})
        if row["label"] != BACKGROUND:
            video["annotations"].append({"label": row["label"], "segment": [row["start"], row["end"]], **extras(row)})
    results = {"results": {name: video["annotations"] for name, video in videos.items()}, "external_data": {}}
    document: dict[str, Any] = {"version": "halfseen", **(results if "score" in rows else {"database": videos})}
    if notes := {name: background_note(own) for name, own in rows[rows.label == BACKGROUND].groupby("video")}:
        document["halfseen_background"] = notes
    return json.dumps(document, default=str)
