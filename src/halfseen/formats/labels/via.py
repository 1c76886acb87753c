"""The VGG Image Annotator, version 3: a project, or its CSV export."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json

from halfseen.formats.labels.cells import Cells, action
from halfseen.formats.spreadsheet import Sheet


class _Part(BaseModel, coerce_numbers_to_str=True):
    fname: str = ""
    fid_list: list[str] = []
    options: dict[str, str] = {}


class _Metadata(BaseModel, coerce_numbers_to_str=True):
    vid: str
    z: list[float] = []
    av: dict[str, str] = {}


class _Project(BaseModel):
    attribute: dict[str, _Part]
    file: dict[str, _Part]
    view: dict[str, _Part]
    metadata: dict[str, _Metadata]


Entry = tuple[object, str, list[Any], list[str]]  # place, video, times, labels


def read(document: Any) -> Cells:
    project = _Project.model_validate(document)
    options = {key: attribute.options for key, attribute in project.attribute.items()}
    return _cells(
        (key, project.file[project.view[one.vid].fid_list[0]].fname, one.z, _labels(one.av, options))
        for key, one in project.metadata.items()
    )


def is_header(row: list[str]) -> bool:
    return "file_list" in row and "metadata" in row


def read_export(sheet: Sheet, text: str) -> Cells:
    described = re.search(r"^# ATTRIBUTE = (.*)", text, re.MULTILINE)
    attributes = TypeAdapter(dict[str, _Part]).validate_json(described[1] if described else "{}")
    options = {key: attribute.options for key, attribute in attributes.items()}
    entries = []
    for line, row in sheet.cells.to_dict("index").items():
        bounds = [row.get("temporal_segment_start"), row.get("temporal_segment_end")]
        times = from_json(row["temporal_coordinates"]) if "temporal_coordinates" in row else [*filter(None, bounds)]
        values = _Metadata(vid="", z=times, av=from_json(row["metadata"]))
        entries.append((f"line {line}", from_json(row["file_list"])[0], values.z, _labels(values.av, options)))
    return _cells(entries)


def _labels(values: Mapping[str, str], options: Mapping[str, Mapping[str, str]]) -> list[str]:
    return [options.get(attribute, {}).get(value, value) for attribute, value in values.items()]


def _cells(entries: Iterable[Entry]) -> Cells:
    rows, left_out = [], Counter[str]()
    for place, video, times, labels in entries:
        if times and labels:
            rows.append((place, action(video, times[0], times[-1], labels[0])))
            left_out["attribute(s) after a segment's first"] += len(labels) - 1
        else:
            left_out["note(s) without a time or a label"] += 1
    return Cells.of(rows, left_out=left_out)
