"""ELAN's .eaf: one recording, with times in milliseconds."""

import os
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree as xml

import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import (
    BACKGROUND,
    MAIN_COLUMNS,
    OFFSET,
    Cells,
    Context,
    action,
    background_note,
    extras,
    lanes,
    noted_background,
)
from halfseen.formats.labels.media import Linked
from halfseen.formats.reading import parse_xml, reading

OURS = "halfseen:"  # starts the type of a dependent tier that holds one of our columns
SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


def read(path: Path, context: Context) -> Cells:
    """An annotation's text is its label or, if it has none, its tier's name."""
    root = _parsed(path)
    media = sorted(root.iter("MEDIA_DESCRIPTOR"), key=lambda one: "audio" in one.get("MIME_TYPE", ""))
    ours = root.findtext(f"HEADER/PROPERTY[@NAME='{OURS}video']")
    url = media[0].get("MEDIA_URL", "") if media else ""
    # ELAN writes a path as it is, and other programs encode it.
    video = ours or (url if context.name_of(url) in context.known else unquote(url)) or path.stem
    offset_s = root.findtext(f"HEADER/PROPERTY[@NAME='{OURS}player_offset_s']")
    origin_ms = float(media[0].get("TIME_ORIGIN", 0)) if media else 0
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    rows = []
    by_id = {}
    left_out = Counter[str]()
    for tier in root.findall("TIER"):
        name = tier.get("TIER_ID", "")
        others = {} if ours else {"tier": name, "subject": tier.get("PARTICIPANT", "")}
        others |= {name: cell for name, cell in {"coder": tier.get("ANNOTATOR"), OFFSET: offset_s}.items() if cell}
        for number, one in enumerate(tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION"), 1):
            start, end = (slots[one.get(f"TIME_SLOT_REF{side}")] for side in (1, 2))
            if start is None or end is None:
                left_out["annotation(s) without times of their own"] += 1
                continue
            label = (one.findtext("ANNOTATION_VALUE") or "").strip() or name
            row = action(video, (float(start) + origin_ms) / 1000, (float(end) + origin_ms) / 1000, label, **others)
            rows.append((f"tier {name}, annotation {number}", row))
            by_id[one.get("ANNOTATION_ID")] = row
    for tier in root.findall("TIER"):
        kind = tier.get("LINGUISTIC_TYPE_REF", "")
        for one in tier.findall("ANNOTATION/REF_ANNOTATION"):
            if kind.startswith(OURS):
                by_id[one.get("ANNOTATION_REF")].setdefault(kind.removeprefix(OURS), one.findtext("ANNOTATION_VALUE"))
            else:
                left_out["annotation(s) without times of their own"] += 1
    note = root.findtext(f"HEADER/PROPERTY[@NAME='{OURS}{BACKGROUND}']") or "[]"
    rows += [("its header", row) for row in noted_background(video, note)]
    return Cells.of(rows, left_out=left_out, player_clock=True)


def _parsed(path: Path) -> xml.Element:
    limits.LABEL_BYTES.check(path.stat().st_size)
    with reading(path, "an ELAN file; save it from ELAN again", xml.ParseError), path.open("rb") as file:
        root = parse_xml(file)
    if root.tag != "ANNOTATION_DOCUMENT" or root.find("HEADER[@TIME_UNITS='milliseconds']") is None:
        raise InputError("not an ELAN file with times in milliseconds; save it from ELAN again")
    return root


def text(rows: pd.DataFrame, video: str, file: Path, destination: Path) -> str:
    """The file at `destination` for the `rows` of the recording `video`, which is in `file`.

    It has a tier for each class, and more where one overlaps itself. Other columns are dependent tiers.
    """
    media = Linked.of(file)
    root = xml.Element(
        "ANNOTATION_DOCUMENT", SCHEMA, AUTHOR="", DATE="2000-01-01T00:00:00Z", FORMAT="3.0", VERSION="3.0"
    )
    header = xml.SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    xml.SubElement(header, "MEDIA_DESCRIPTOR", _links(file, destination))
    properties = {"video": video, BACKGROUND: background_note(rows), "player_offset_s": media.player_offset_s}
    for name, value in properties.items():
        if value:
            xml.SubElement(header, "PROPERTY", NAME=OURS + name).text = str(value)
    rows = rows[rows.label != BACKGROUND].sort_values(["start", "end"], kind="stable")
    order = xml.SubElement(root, "TIME_ORDER")
    tiers: dict[str, xml.Element] = {}

    def annotate(tier: str, about: dict[str, str], tag: str, value: object, **attributes: str) -> None:
        if tier not in tiers:
            tiers[tier] = xml.SubElement(root, "TIER", about, TIER_ID=tier)
        annotation = xml.SubElement(xml.SubElement(tiers[tier], "ANNOTATION"), tag, attributes)
        xml.SubElement(annotation, "ANNOTATION_VALUE").text = str(value)

    count = 0
    for row, lane in zip(rows.to_dict("records"), lanes(rows, "label"), strict=True):
        slots = {f"TIME_SLOT_REF{side}": f"ts{len(order) + side}" for side in (1, 2)}
        for slot, time_s in zip(slots.values(), (row["start"], row["end"]), strict=True):
            xml.SubElement(
                order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(round(1000 * (time_s + media.player_offset_s)))
            )
        tier = f"{row['label']} {lane + 1}"
        own = f"a{(count := count + 1)}"
        annotate(
            tier, {"LINGUISTIC_TYPE_REF": "action"}, "ALIGNABLE_ANNOTATION", row["label"], ANNOTATION_ID=own, **slots
        )
        for name, value in extras(row).items():
            about = {"LINGUISTIC_TYPE_REF": OURS + name, "PARENT_REF": tier}
            count = count + 1
            annotate(f"{tier}: {name}", about, "REF_ANNOTATION", value, ANNOTATION_ID=f"a{count}", ANNOTATION_REF=own)
    xml.SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(count)
    xml.SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="action", TIME_ALIGNABLE="true")
    for name in rows.columns.difference(MAIN_COLUMNS):
        kind = {"LINGUISTIC_TYPE_ID": OURS + name, "TIME_ALIGNABLE": "false", "CONSTRAINTS": "Symbolic_Association"}
        xml.SubElement(root, "LINGUISTIC_TYPE", kind)
    xml.SubElement(root, "CONSTRAINT", STEREOTYPE="Symbolic_Association", DESCRIPTION="One for one with its parent")
    written = xml.tostring(root, "unicode", xml_declaration=True).replace("\r", "&#13;")
    if illegal := re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", written):
        raise InputError(f"an ELAN file cannot hold the character {illegal[0]!r}; write a .csv")
    return written


def _links(video: Path, destination: Path) -> dict[str, str]:
    """ELAN takes what follows `file:` as the path, with no decoding. It tries the relative one if files were moved."""
    absolute = video.absolute()
    posix = absolute.as_posix()
    url = f"file:{posix}" if posix.startswith("//") else f"file:///{posix.lstrip('/')}"
    links = {"MEDIA_URL": url, "MIME_TYPE": "video/mp4" if video.suffix.lower() == ".mp4" else "video/*"}
    folder = destination.absolute().parent
    if absolute.anchor == folder.anchor:  # there is no way from one drive to another
        relative = Path(os.path.relpath(absolute, folder)).as_posix() if video.is_file() else video.name
        links["RELATIVE_MEDIA_URL"] = relative if relative.startswith("../") else f"./{relative}"
    return links
