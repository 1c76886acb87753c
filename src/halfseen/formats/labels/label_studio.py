"""Label Studio's video timelines: an export as JSON or JSON-MIN, or one webhook body. Frames count from 1."""

import re
from collections import Counter
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, TypeAdapter

from halfseen.core.errors import InputError
from halfseen.core.names import VIDEO_SUFFIXES
from halfseen.formats.labels.cells import Cells, Context, action

RATE_KEY = re.compile(r"(video_?)?(fps|frame_?rate)", re.IGNORECASE)
EARLIER = "skipped or earlier annotation(s) of a task"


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
    """Each task's last annotation in `document`."""
    config = ""
    if isinstance(document, dict) and "annotation" in document:
        hook = _Webhook.model_validate(document)
        tasks = [_Task(data=hook.task.data, annotations=[hook.annotation])]
        config = hook.project.label_config
    else:
        entries = TypeAdapter(list[dict[str, Any]]).validate_python(
            document if isinstance(document, list) else [document]
        )
        is_minimal = not any("data" in entry for entry in entries) and all(_video(entry) for entry in entries)
        tasks = _minimal_tasks(entries) if is_minimal else TypeAdapter(list[_Task]).validate_python(entries)
    rows = []
    left_out = Counter[str]()
    for number, task in enumerate(tasks, 1):
        fps = context.labels_fps or _stated_fps(task, config) or context.fps
        done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        left_out[EARLIER] += len(task.annotations) - len(done[-1:])
        for value in (result.value for annotation in done[-1:] for result in annotation.result):
            if value.ranges and not fps:
                raise InputError(
                    "it counts frames; give the frameRate of the project's Video tag (24 if unset) as --labels-fps "
                    "or --fps"
                )
            spans = [((one.start - 1) / fps, one.end / fps) for one in value.ranges if fps]
            spans += [(value.start, value.end)] if value.start is not None and value.end is not None else []
            found = [
                action(_video(task.data), *span, x) for span in spans for x in value.timelinelabels or value.labels
            ]
            rows += [(number, row) for row in found]
            left_out["result(s) that are not on the timeline"] += not found
    return Cells.of(rows, "task ", left_out=left_out, player_clock=True)


def _minimal_tasks(entries: list[dict[str, Any]]) -> list[_Task]:
    """JSON-MIN has an entry for each annotation: the task's data, and a list of values under each control's name."""
    tasks: dict[str, _Task] = {}
    for number, entry in enumerate(entries):
        values = [one for listed in entry.values() if isinstance(listed, list) for one in listed]
        results = [_Result(value=_Value.model_validate(one)) for one in values if isinstance(one, dict)]
        task = tasks.setdefault(f"{entry.get('id', number)} {_video(entry)}", _Task(data=entry))
        task.annotations.append(_Annotation(result=results))
    return list(tasks.values())


def _stated_fps(task: _Task, config: str) -> float | None:
    """The Video tag's frameRate is a number, or names a field of the task's data. An export has only the data."""
    if stated := re.search(r"""framerate=["'](\$?)([\w.]+)["']""", config, re.IGNORECASE):
        rate = task.data.get(stated[2]) if stated[1] else stated[2]
    else:
        rate = next((value for key, value in task.data.items() if RATE_KEY.fullmatch(key)), None)
    return float(rate) if rate else None


def _video(data: dict[str, Any]) -> str:
    """From a URL, or from an upload, to whose name Label Studio adds a prefix."""
    paths = [unquote(value.split("?d=")[-1].split("?")[0]) for value in data.values() if isinstance(value, str)]
    path = next((path for path in paths if path.lower().endswith(VIDEO_SUFFIXES)), str(data.get("video", "")))
    return re.sub(r"^.*upload/\d+/[0-9a-f]{8}-", "", path)
