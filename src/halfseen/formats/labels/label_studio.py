"""Label Studio's video timelines: an export's list of tasks, or one webhook body. Frames count from 1."""

import re
from collections import Counter
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, TypeAdapter

from halfseen.core.errors import InputError
from halfseen.core.names import VIDEO_SUFFIXES
from halfseen.formats.labels.cells import Cells, Context, action


class _Range(BaseModel):
    start: float
    end: float


class _Value(BaseModel):
    ranges: list[_Range] = []
    timelinelabels: list[str] = []
    start: float | None = None  # in seconds, from an audio track under the video
    end: float | None = None
    labels: list[str] = []


class _Result(BaseModel):
    value: _Value = _Value()


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


class _Project(BaseModel):
    label_config: str = ""


class _Webhook(BaseModel):
    annotation: _Annotation
    task: _Task
    project: _Project = _Project()


def read(document: Any, context: Context) -> Cells:
    fps = context.fps
    if isinstance(document, dict) and "annotation" in document:
        hook = _Webhook.model_validate(document)
        tasks = [_Task(data=hook.task.data, annotations=[hook.annotation])]
        stated = re.search(r"""framerate=["']([\d.]+)["']""", hook.project.label_config, re.IGNORECASE)
        fps = float(stated[1]) if stated else fps
    else:
        tasks = TypeAdapter(list[_Task]).validate_python(document if isinstance(document, list) else [document])
    rows, left_out = [], Counter[str]()
    for number, task in enumerate(tasks, 1):
        done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        left_out["skipped or earlier annotation(s) of a task"] += len(task.annotations) - len(done[-1:])
        for value in (result.value for annotation in done[-1:] for result in annotation.result):
            if value.ranges and not fps:
                raise InputError(
                    "it counts frames; give the frameRate of the project's Video tag (24 if unset) as --fps"
                )
            spans = [((one.start - 1) / fps, one.end / fps) for one in value.ranges if fps]
            spans += [(value.start, value.end)] if value.start is not None and value.end is not None else []
            found = [action(_video(task), *span, x) for span in spans for x in value.timelinelabels or value.labels]
            rows += [(number, row) for row in found]
            left_out["result(s) that are not on the timeline"] += not found
    return Cells.of(rows, "task ", left_out=left_out)


def _video(task: _Task) -> str:
    """From a URL, or from an upload, to whose name Label Studio adds a prefix."""
    paths = [unquote(value.split("?d=")[-1].split("?")[0]) for value in task.data.values() if isinstance(value, str)]
    path = next((path for path in paths if path.lower().endswith(VIDEO_SUFFIXES)), str(task.data.get("video", "")))
    return re.sub(r"^.*upload/\d+/[0-9a-f]{8}-", "", path)
