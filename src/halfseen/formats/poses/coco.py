"""COCO keypoints: a data set, or a list of results such as AlphaPose writes."""

from typing import Any

import numpy as np
from pydantic import BaseModel, TypeAdapter

from halfseen.core.errors import InputError
from halfseen.core.skeleton import skeleton_of
from halfseen.formats.poses.raw import RawPoses, Sighting, name_of
from halfseen.formats.reading import frame_number

BY_VISIBILITY = (0, 0.5, 1)  # not labelled, labelled but hidden, visible


class _Person(BaseModel, coerce_numbers_to_str=True):
    image_id: str
    keypoints: list[float] = []
    track_id: Any = None
    idx: Any = None  # AlphaPose's, which is 0 for everybody unless it was asked to track


class _Image(BaseModel, coerce_numbers_to_str=True):
    id: str
    file_name: str = ""


class _Category(BaseModel):
    keypoints: list[str] = []


class _DataSet(BaseModel):
    images: list[_Image]
    annotations: list[_Person]
    categories: list[_Category] = []


def read_results(document: Any) -> RawPoses:
    people = TypeAdapter(list[_Person]).validate_python(document)
    frames = _frames({person.image_id: person.image_id for person in people})
    return RawPoses.of_sightings(_sightings([person for person in people if person.keypoints], frames))


def read_data_set(document: Any) -> RawPoses:
    data = _DataSet.model_validate(document)
    frames = _frames({image.id: image.file_name or image.id for image in data.images})
    sightings = _sightings([person for person in data.annotations if any(person.keypoints)], frames)
    flags = {flag for one in sightings for flag in one.confidence.tolist()}
    if 2 in flags and flags <= {0, 1, 2}:  # PoseTrack's are only 0 and 1, for unseen and seen
        sightings = [one._replace(confidence=np.take(BY_VISIBILITY, one.confidence.astype(int))) for one in sightings]
    names = next((category.keypoints for category in data.categories if category.keypoints), None)
    return RawPoses.of_sightings(sightings, skeleton_of(names) if names else None, max(frames.values()) + 1)


def _frames(pictures: dict[str, str]) -> dict[str, int]:
    numbers = {key: number for key, name in pictures.items() if (number := frame_number(name)) is not None}
    if len(set(numbers.values())) < len(pictures):
        raise InputError("its pictures' names do not number the frames of one recording; write a file for each video")
    return numbers


def _sightings(people: list[_Person], frames: dict[str, int]) -> list[Sighting]:
    names = [None if person.track_id in (None, -1) else name_of(person.track_id) for person in people]
    if not any(names):
        names = [None if person.idx is None else name_of(person.idx) for person in people]
        if all(set((name or "").split()) <= {"0"} for name in names):
            names = [None] * len(people)
    return [
        Sighting.of_triples(frames[person.image_id], person.keypoints, name)
        for person, name in zip(people, names, strict=True)
    ]
