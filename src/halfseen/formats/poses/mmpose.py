"""MMPose: its demos' JSON, which counts frames from 1, and its inferencer's, which counts from 0."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from halfseen.core.skeleton import Skeleton, skeleton, skeleton_of
from halfseen.formats.poses.raw import RawPoses, Sighting


class _Person(BaseModel):
    keypoints: list[list[float]]
    keypoint_scores: list[float] | None = None
    track_id: int | None = None


class _Frame(BaseModel):
    frame_id: int
    instances: list[_Person]


class _About(BaseModel):
    dataset_name: str = ""
    keypoint_id2name: dict[int, str] = {}


class _File(BaseModel):
    meta_info: _About | None = None
    instance_info: list[_Frame]


def read(document: Any) -> RawPoses:
    file = _File.model_validate({"instance_info": document} if isinstance(document, list) else document)
    numbers = [frame.frame_id for frame in file.instance_info]
    first = min(1 if file.meta_info else 0, *numbers)
    sightings = []
    for frame in file.instance_info:
        for person in frame.instances:
            points = np.array(person.keypoints, np.float32)
            if points.shape[1] == 3:  # their z is up, and our y
                points = points[:, [0, 2, 1]] * (1, 1, -1)
            scores = np.array(person.keypoint_scores or np.ones(len(points)))
            name = None if person.track_id in (None, -1) else str(person.track_id)
            sightings.append(Sighting(frame.frame_id - first, points, scores, name))
    return RawPoses.of_sightings(sightings, _skeleton(file.meta_info or _About()), max(numbers) - first + 1)


def _skeleton(about: _About) -> Skeleton | None:
    if about.dataset_name in ("h36m", "halpe26"):  # they have our joints in our order, under other names
        return skeleton(about.dataset_name)
    names = [name for _, name in sorted(about.keypoint_id2name.items())]
    if names and skeleton_of(["mid_hip" if name == "hip" else name for name in names]).name == "halpe26":
        return skeleton("halpe26")
    return skeleton_of(names) if names else None
