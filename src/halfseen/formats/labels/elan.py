"""ELAN's .eaf: one recording, with times in milliseconds."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree as xml

import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.formats.labels.cells import MAIN_COLUMNS, Cells, Context, action, extras, lanes
from halfseen.formats.reading import reading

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
    video = ours or (unquote(media[0].get("MEDIA_URL", "")) if media else "") or path.stem
    origin_ms = float(media[0].get("TIME_ORIGIN", 0)) if media else 0
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    rows, by_id, left_out = [], {}, Counter[str]()
    for tier in root.findall("TIER"):
        name = tier.get("TIER_ID", "")
        others = {} if ours else {"tier": name, "subject": tier.get("PARTICIPANT", "")}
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
    return Cells.of(rows, left_out=left_out)


def _parsed(path: Path) -> xml.Element:
    limits.LABEL_BYTES.check(path.stat().st_size)
    with reading(path, "an ELAN file; save it from ELAN again", xml.ParseError), path.open("rb") as file:
        depth = 0
        for event, element in xml.iterparse(file, ("start", "end")):
            limits.NESTING.check(depth := depth + (1 if event == "start" else -1))
            root: xml.Element = element
    if root.tag != "ANNOTATION_DOCUMENT" or root.find("HEADER[@TIME_UNITS='milliseconds']") is None:
        raise InputError("not an ELAN file with times in milliseconds; save it from ELAN again")
    return root


def text(rows: pd.DataFrame, video: str, media: Path) -> str:
    """A tier for each class, and more where it overlaps itself. Other columns are dependent tiers."""
    root = xml.Element(
        "ANNOTATION_DOCUMENT", SCHEMA, AUTHOR="", DATE="2000-01-01T00:00:00Z", FORMAT="3.0", VERSION="3.0"
    )
    header = xml.SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    xml.SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=media.absolute().as_uri(), MIME_TYPE="video/*")
    xml.SubElement(header, "PROPERTY", NAME=f"{OURS}video").text = video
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
            xml.SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(round(1000 * time_s)))
        tier, own = f"{row['label']} {lane + 1}", f"a{(count := count + 1)}"
        annotate(
            tier, {"LINGUISTIC_TYPE_REF": "action"}, "ALIGNABLE_ANNOTATION", row["label"], ANNOTATION_ID=own, **slots
        )
        for name, value in extras(row).items():
            about, count = {"LINGUISTIC_TYPE_REF": OURS + name, "PARENT_REF": tier}, count + 1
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
