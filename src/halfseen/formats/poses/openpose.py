"""OpenPose: a JSON file for each frame."""

import re
from pathlib import Path

from pydantic import BaseModel

from halfseen.core import limits
from halfseen.formats.poses.raw import RawPoses, Sighting, name_of
from halfseen.formats.reading import read_json, reading

FRAME_FILE = re.compile(r"(?P<prefix>.*?)[_.-]?(?P<frame>\d{1,18})(_keypoints)?\.json", re.IGNORECASE)


class _Person(BaseModel):
    person_id: list[int] | int = -1
    pose_keypoints_2d: list[float] = []
    pose_keypoints: list[float] = []  # before version 1.1


class _Frame(BaseModel):
    people: list[_Person]


def is_frame(path: Path) -> bool:
    if not FRAME_FILE.fullmatch(path.name):
        return False
    with path.open("rb") as file:
        return b'"people"' in file.read(200)


def read(path: Path) -> RawPoses:
    """All the frames that lie beside `path` and are named like it."""
    named = [(match, other) for other in path.parent.iterdir() if (match := FRAME_FILE.fullmatch(other.name))]
    prefix = next(match["prefix"] for match, other in named if other.name == path.name)
    paths = {int(match["frame"]): other for match, other in named if match["prefix"] == prefix}
    sightings = []
    limits.FRAMES.check(max(paths))
    for frame, other in sorted(paths.items()):
        with reading(other, "a frame of OpenPose; estimate it again"):
            for person in _Frame.model_validate(read_json(other)).people:
                if values := person.pose_keypoints_2d or person.pose_keypoints:
                    identity = None if person.person_id in (-1, [-1], []) else name_of(person.person_id)
                    sightings.append(Sighting.of_triples(frame, values, identity))
    return RawPoses.of_sightings(sightings, frames=max(paths) + 1)
