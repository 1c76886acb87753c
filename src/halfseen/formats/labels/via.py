"""The VGG Image Annotator, version 3: a project, or its CSV export."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json

from halfseen.formats import headings
from halfseen.formats.labels.cells import Cells, action
from halfseen.formats.spreadsheet import Sheet


class _Part(BaseModel, coerce_numbers_to_str=True):
    aname: str = ""
    fname: str = ""
    fid_list: list[str] = []
    options: dict[str, str] = {}


class _Metadata(BaseModel, coerce_numbers_to_str=True):
    vid: str
    z: list[float] = []
    xy: list[float] = []  # a shape in the picture
    av: dict[str, str] = {}


class _Project(BaseModel):
    attribute: dict[str, _Part]
    file: dict[str, _Part]
    view: dict[str, _Part]
    metadata: dict[str, _Metadata]


Entry = tuple[object, str, _Metadata]  # with its place and video
UNNAMED = {"", "_DEFAULT"}  # the annotator's timeline for segments that are given no group


def read(document: Any) -> Cells:
    project = _Project.model_validate(document)
    entries = [
        (key, project.file[project.view[one.vid].fid_list[0]].fname, one) for key, one in project.metadata.items()
    ]
    return _cells(entries, project.attribute)


def is_header(row: list[str]) -> bool:
    return "file_list" in row and "metadata" in row


def read_export(sheet: Sheet, text: str) -> Cells:
    described = re.search(r"^# ATTRIBUTE = (.*)", text, re.MULTILINE)
    attributes = TypeAdapter(dict[str, _Part]).validate_json(described[1] if described else "{}")
    entries = []
    for line, row in sheet.cells.to_dict("index").items():
        bounds = [row.get("temporal_segment_start"), row.get("temporal_segment_end")]
        times = from_json(row["temporal_coordinates"]) if "temporal_coordinates" in row else [*filter(None, bounds)]
        shape = from_json(row.get("spatial_coordinates") or "[]")
        values = _Metadata(vid="", z=times, xy=shape, av=from_json(row["metadata"]))
        entries.append((f"line {line}", from_json(row["file_list"])[0], values))
    return _cells(entries, attributes)


def _labels(values: Mapping[str, str], attributes: Mapping[str, _Part]) -> list[str]:
    """The values of a segment's attributes, first those whose name says that they are the action."""
    described = [(attributes.get(key, _Part(aname=key)), value) for key, value in values.items()]
    described.sort(key=lambda pair: not headings.is_label(pair[0].aname))
    labels = [attribute.options.get(value, value) for attribute, value in described]
    return [label for label in labels if label.strip() not in UNNAMED]


def _cells(entries: Iterable[Entry], attributes: Mapping[str, _Part]) -> Cells:
    rows = []
    left_out = Counter[str]()
    for place, video, one in entries:
        labels = _labels(one.av, attributes)
        if one.xy:
            left_out["shape(s) drawn on a frame"] += 1
        elif one.z and labels:
            rows.append((place, action(video, one.z[0], one.z[-1], labels[0])))
            left_out["attribute(s) after a segment's first"] += len(labels) - 1
        else:
            left_out["note(s) without a time or a label"] += 1
    return Cells.of(rows, left_out=left_out, player_clock=True)
