"""CVAT's own XML, for video or for images, alone or in the zip that it is exported in. Frames count from 0."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree as xml

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.formats import headings
from halfseen.formats.labels.cells import Cells, Context, action
from halfseen.formats.labels.per_frame import IN_FRAMES, NOTHING
from halfseen.formats.reading import parse_xml, reading

MEMBER = "annotations.xml"
Mark = tuple[str, str, int, int]  # label, person, first frame, and the frame after the last


def read(path: Path, context: Context) -> Cells:
    """An action is a run of frames with one tag or, in a file without tags, of a track that is in sight.

    An attribute with a name such as `action` is the label, and its track is then a person.
    """
    root = _parsed(path)
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise InputError("it holds a CVAT project of several tasks; export each task, and give their folder")
    name = root.findtext("meta//source") or root.findtext("meta//task/name") or path.stem
    stated_step = re.search(r"step\s*=\s*(\d+)", root.findtext("meta//frame_filter") or "")
    step = int(stated_step[1]) if stated_step else 1
    marks = [*_frame_marks(root, step, tags=True)]
    shapes = [*_frame_marks(root, step, tags=False), *_track_marks(root, step)]
    left_out = Counter[str]()
    if marks:
        left_out["shape(s) beside the tags"] = len(shapes)
    runs: list[Mark] = []
    for label, person, start, end in sorted(marks or shapes):
        if runs and runs[-1][:2] == (label, person) and start <= runs[-1][3]:
            runs[-1] = label, person, runs[-1][2], max(end, runs[-1][3])
        elif label.lower() not in {*NOTHING, "__undefined__"} - {"0"}:
            runs.append((label, person, start, end))
    rows = [
        (start, action(name, start, end, label, **({"person": person} if person else {})))
        for label, person, start, end in sorted(runs, key=lambda run: run[2])
    ]
    return Cells.of(rows, "frame ", units=IN_FRAMES, left_out=left_out)


def _parsed(path: Path) -> xml.Element:
    with reading(
        path, "CVAT annotations; export them as `CVAT for video` or `CVAT for images`", xml.ParseError, RuntimeError
    ):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                limits.LABEL_BYTES.check(archive.getinfo(MEMBER).file_size)
                with archive.open(MEMBER) as member:
                    root = parse_xml(member)
        else:
            limits.LABEL_BYTES.check(path.stat().st_size)
            with path.open("rb") as file:
                root = parse_xml(file)
    if root.tag != "annotations":
        raise InputError("not CVAT annotations; export them as `CVAT for video` or `CVAT for images`")
    return root


def _frame_marks(root: xml.Element, step: int, tags: bool) -> Iterator[Mark]:
    """The `tags`, or else the shapes, that are on single frames."""
    placed = [(image.attrib["id"], one) for image in root.findall("image") for one in image]
    placed += [(tag.attrib["frame"], tag) for tag in root.findall("tag")]
    for frame, one in placed:
        if (one.tag == "tag") == tags:
            stated = _stated_action(one)
            yield one.attrib["label"] if stated is None else stated, "", int(frame), int(frame) + step


def _track_marks(root: xml.Element, step: int) -> Iterator[Mark]:
    for track in root.findall("track"):
        shapes = sorted(track, key=lambda shape: int(shape.attrib["frame"]))
        frames = [int(shape.attrib["frame"]) for shape in shapes]
        for number, shape in enumerate(shapes):
            if shape.get("outside") != "1":
                end = frames[number + 1] if number + 1 < len(frames) else frames[number] + step
                label = _stated_action(shape)
                if label is None:
                    yield track.attrib["label"], "", frames[number], end
                else:
                    yield label, f"{track.attrib['label']} {track.get('id', '')}".strip(), frames[number], end


def _stated_action(element: xml.Element) -> str | None:
    named = (one for one in element.findall("attribute") if headings.is_label(one.get("name", "")))
    return next(((one.text or "").strip() for one in named), None)
