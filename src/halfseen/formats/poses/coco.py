"""COCO keypoints: a data set, or a list of results such as AlphaPose writes."""

from typing import Any

import numpy as np
from pydantic import BaseModel, TypeAdapter

from halfseen.core.errors import InputError
from halfseen.core.skeleton import skeleton_of
from halfseen.formats.poses.raw import RawPoses, Sighting
from halfseen.formats.reading import frame_number

BY_VISIBILITY = (0, 0.5, 1)  # not labelled, labelled but hidden, visible


class _Person(BaseModel, coerce_numbers_to_str=True):
    image_id: str
    keypoints: list[float] = []
    track_id: Any = None
    idx: Any = None  # AlphaPose's, which is the same for everybody unless it was asked to track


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
    return RawPoses.of_sightings([_sighting(person, frames) for person in people if person.keypoints])


def read_data_set(document: Any) -> RawPoses:
    data = _DataSet.model_validate(document)
    frames = _frames({image.id: image.file_name or image.id for image in data.images})
    sightings = [_sighting(person, frames) for person in data.annotations if any(person.keypoints)]
    if all(np.isin(one.confidence, (0, 1, 2)).all() for one in sightings):
        sightings = [one._replace(confidence=np.take(BY_VISIBILITY, one.confidence.astype(int))) for one in sightings]
    names = next((category.keypoints for category in data.categories if category.keypoints), None)
    return RawPoses.of_sightings(sightings, skeleton_of(names) if names else None, max(frames.values()) + 1)


def _frames(pictures: dict[str, str]) -> dict[str, int]:
    numbers = {key: number for key, name in pictures.items() if (number := frame_number(name)) is not None}
    if len(set(numbers.values())) < len(pictures):
        raise InputError("its pictures' names do not number the frames of one recording; write a file for each video")
    return numbers


def _sighting(person: _Person, frames: dict[str, int]) -> Sighting:
    named = person.idx if person.track_id is None else person.track_id
    return Sighting.of_triples(frames[person.image_id], person.keypoints, named and np.ravel(named).tolist())
