"""`watch`: each action, once, soon after it ends."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import Any

import cv2
import numpy as np
import pandas as pd

from halfseen.core.errors import InputError
from halfseen.core.recording import Features, Poses, Recording
from halfseen.core.region import Region
from halfseen.core.skeleton import CUSTOM, skeleton
from halfseen.formats.finding import Place
from halfseen.learn.detection.model import DetectionModel
from halfseen.learn.loading import loaded
from halfseen.learn.train import AnyModel
from halfseen.live.feed import pictures
from halfseen.perceive.appearance import Appearance
from halfseen.perceive.blazepose import JOINTS
from halfseen.perceive.extractor import Viewer, pose_model
from halfseen.perceive.identity import FOR_FILMS, LAYOUT, TIMELINE
from halfseen.perceive.tracker import PEOPLE

SETTLED_S = 0.6  # after an action's end, by when more footage seldom changes it
FIELDS = ["start", "end", "label", "score", "visible"]
ENDED = object()


def watch(
    model: AnyModel | Place, source: Place | int, *, region: str | Sequence[float] | None = None
) -> Iterator[dict[str, Any]]:
    """Yields start, end, label, score and visible. Times are seconds from the first picture, breaks included."""
    model = loaded(model)
    card = model.card
    foreign = (
        ("rgb" in card.streams and card.extractor != FOR_FILMS.name) or card.coordinates == 3 or card.layout == CUSTOM
    )
    if not isinstance(model, DetectionModel) or foreign:
        raise InputError(
            "this model names clips, or needs streams that a camera does not give; train a detector on videos"
        )
    area = region or card.region
    return actions_in(model, pictures(str(source)), Region.parse(area) if area else None)


def actions_in(
    model: DetectionModel, feed: Iterator[np.ndarray | None], region: Region | None = None
) -> Iterator[dict[str, Any]]:
    window, viewer = _Window(model), None
    every = max(2, model.network.reach_steps // 72)  # steps between passes; the papers' networks take long
    pose_model()
    with ThreadPoolExecutor(1) as pool:
        appearance = Appearance(FOR_FILMS, pool, model.device) if "rgb" in model.card.streams else None
        for step, picture in enumerate(chain(feed, [ENDED])):
            if isinstance(picture, np.ndarray):
                if not viewer or viewer.size != picture.shape[1::-1]:
                    viewer = Viewer(picture.shape[1], len(picture), region, appearance)
                people = viewer.look(cv2.resize(picture, None, None, viewer.scale, viewer.scale, cv2.INTER_AREA))
                window.add(people)
            elif picture is None:
                window.add(None)
            if picture is ENDED or (step % every == 0 and picture is not None):
                if appearance:
                    window.add_features(appearance.take())
                yield from window.finished(everything=picture is ENDED)


class _Window:
    """The latest steps: enough for the longest action, and for all that the network looks at around it."""

    def __init__(self, model: DetectionModel) -> None:
        self._model, self._first = model, 0
        self._reach = TIMELINE.count(model.timeline.to_seconds(model.network.reach_steps))
        self._people: list[tuple[np.ndarray, np.ndarray] | None] = []
        self._features: list[np.ndarray] = []  # of the steps that were seen
        self._told = pd.DataFrame()

    def add(self, people: tuple[np.ndarray, np.ndarray] | None) -> None:
        self._people.append(people)
        if len(self._people) > 3 * self._reach + TIMELINE.count(self._model.card.longest_s):
            del self._features[: sum(one is not None for one in self._people[: self._reach])]
            del self._people[: self._reach]
            self._first += self._reach

    def add_features(self, values: np.ndarray) -> None:
        self._features += list(values)

    def finished(self, everything: bool) -> list[dict[str, Any]]:
        if not any(self._people):
            return []
        recording, offset_s = self._recording(), TIMELINE.to_seconds(self._first)
        found = self._model.find(recording, naming_people=False)
        if self._first:  # nearer the window's edge than this, an action may be cut, and has had its turn
            found = found[found.start > TIMELINE.to_seconds(self._reach) / 2]
        found = found[everything | (found.end <= recording.duration_s - SETTLED_S)]
        if found.empty:
            return []
        found = found.assign(start=(found.start + offset_s).round(3), end=(found.end + offset_s).round(3), told=False)
        told = self._told[self._told.end > offset_s] if len(self._told) else found[:0]
        new = self._model.accepted_rows(pd.concat([told.assign(told=True), found], ignore_index=True)).query("not told")
        self._told = pd.concat([told, new])
        return list(new[FIELDS].astype(object).where(new[FIELDS].notna(), None).to_dict("records"))

    def _recording(self) -> Recording:
        nobody = np.zeros((PEOPLE, JOINTS, 2), np.float32), np.zeros((PEOPLE, JOINTS), np.float32)
        keypoints, confidence = map(np.array, zip(*(one or nobody for one in self._people), strict=True))
        poses, seen = (
            Poses(keypoints, confidence, TIMELINE, skeleton(LAYOUT)),
            np.array([bool(one) for one in self._people]),
        )
        recording = Recording(
            "live", poses.duration_s, poses=poses.as_layout(self._model.card.skeleton or poses.skeleton)
        )
        if not self._features:
            return recording
        values = np.zeros((len(seen), FOR_FILMS.channels), np.float16)
        values[seen] = self._features[-seen.sum() :]
        return replace(recording, features=Features(values, TIMELINE, FOR_FILMS.name, seen, poses.clarity()))
