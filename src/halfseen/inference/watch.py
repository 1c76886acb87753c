"""`watch`: each action, once, soon after it ends."""

import copy
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import cv2
import numpy as np
import pandas as pd

from halfseen.core.errors import InputError, warn
from halfseen.core.recording import Recording
from halfseen.core.region import Region, RegionText, Zone, ZoneText, zones_of
from halfseen.core.skeleton import CUSTOM
from halfseen.extraction.camera import pictures
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.collecting import Collector
from halfseen.extraction.pipeline import Observation, Pipeline, Plan, scale_for, tracker_maker
from halfseen.extraction.streams import extractors
from halfseen.extraction.streams.base import Extractor
from halfseen.extraction.tracks import ZoneTracks, recording_of
from halfseen.formats.discovery import Place
from halfseen.inference.detection import DetectionModel
from halfseen.inference.loading import loaded
from halfseen.inference.model import AnyModel
from halfseen.inference.telling import StepTeller
from halfseen.nn.detector import Segmenter

SETTLED_S = 0.6  # after an action's end, by when more footage seldom changes it
FIELDS = ["start", "end", "label", "score", "visible", "person"]
ENDED = object()


def watch(
    model: AnyModel | Place,
    source: Place | int,
    *,
    region: RegionText | None = None,
    zone: ZoneText | None = None,
    threshold: float | None = None,
    certificate: Place | None = None,
) -> Iterator[dict[str, Any]]:
    """Find actions as they happen.

    Args:
        model: A detector, or the folder of one.
        source: A camera's number, an RTSP or HTTP address, or a video file.
        region: LEFT,TOP,WIDTH,HEIGHT in pixels, in place of the model's own.
        zone: Named regions, in place of the model's own: NAME=L,T,W,H, a list of such, or a dict.
        threshold: The least score to report, in place of the model's own.
        certificate: A PEM file with which to verify a camera that has a certificate of its own.

    Yields:
        start, end, label, score, visible and person. Times are seconds from the first picture, breaks included.
    """
    model = loaded(model)
    if not isinstance(model, DetectionModel) or not _is_served_by_a_camera(model):
        raise InputError(
            "this model names clips, or needs streams that a camera does not give, such as sensors alone or your own "
            "features; train a detector on videos, or use `predict` on recorded files"
        )
    if "sensors" in model.card.streams:
        warn("The model also learned from sensors, which `watch` does not read. It goes by the camera alone.")
    zones = zones_of(region, zone) or model.card.zones
    return actions_in(model.with_threshold(threshold), pictures(str(source), certificate=certificate), zones)


def actions_in(
    model: DetectionModel, feed: Iterator[np.ndarray | None], zones: Sequence[Zone] = ()
) -> Iterator[dict[str, Any]]:
    """What `model` finds in the `zones` of a `feed`, which has a picture for each step, or None for a missed one."""
    every = max(2, model.network.reach_steps // 72)  # steps between passes; the papers' networks take long
    with ThreadPoolExecutor(1) as pool:
        camera = _Camera(model, zones, pool)
        window = _Window(model, zones)
        for step, picture in enumerate(chain(feed, [ENDED])):
            if picture is not ENDED:
                window.add(camera.observe(picture) if isinstance(picture, np.ndarray) else None)
            if picture is ENDED or (step % every == 0 and picture is not None):
                yield from window.finished(everything=picture is ENDED)


def _is_served_by_a_camera(model: DetectionModel) -> bool:
    made = {name: extractor.spec.made_by for name, extractor in extractors(model.options).items()}
    needed = {name: spec for name, spec in model.card.inputs.items() if spec.modality != "sensors"}
    return bool(needed) and all(
        spec.shape[1] == 2 and spec.skeleton.name != CUSTOM if spec.skeleton else made.get(name, "") == spec.made_by
        for name, spec in needed.items()
    )


def _extractors_of(model: DetectionModel) -> dict[str, Extractor]:
    return {name: one for name, one in extractors(model.options).items() if name in model.card.inputs}


def _live(model: DetectionModel) -> DetectionModel:
    network = copy.copy(model.network)
    if isinstance(network, Segmenter):
        network.is_live = True
    return DetectionModel(model.card, network)


def _records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    return list(rows[FIELDS].astype(object).where(rows[FIELDS].notna(), None).to_dict("records"))


class _Camera:
    """A pipeline for each zone, begun afresh if the picture changes size."""

    def __init__(self, model: DetectionModel, zones: Sequence[Zone], pool: ThreadPoolExecutor) -> None:
        self._zones = zones
        self._pool = pool
        self._needs = model.needs
        self._extractors = _extractors_of(model)
        self._size = (0, 0)
        self._options = model.options
        tracker_maker(self._options.tracking)
        for extractor in self._extractors.values():
            extractor.load(model.device)

    def observe(self, picture: np.ndarray) -> list[Observation]:
        if (size := (picture.shape[1], len(picture))) != self._size:
            self._begin(size)
        picture = cv2.resize(picture, None, None, self._scale, self._scale, cv2.INTER_AREA)
        return [pipeline(picture) for pipeline in self._pipelines]

    def _begin(self, size: tuple[int, int]) -> None:
        self._size = size
        self._zones = [zone.on(*size) for zone in self._zones]
        framing = (True, False) if self._zones and self._zones[0].name else (self._needs.scene, self._needs.people)
        regions: list[Region | None] = [zone.region for zone in self._zones] or [None]
        self._scale = scale_for(*size, regions)
        plans = [Plan(region, self._options, self._extractors, *framing) for region in regions]
        self._pipelines = [Pipeline(plan, size, self._scale, self._pool) for plan in plans]


class _Window:
    """The latest steps: enough for the longest action, and for all that the network looks at around it."""

    def __init__(self, model: DetectionModel, zones: Sequence[Zone]) -> None:
        self._model = _live(model)
        self._zones: Sequence[Zone | None] = [*zones] or [None]
        self._reach = TIMELINE.count(model.timeline.to_seconds(model.network.reach_steps))
        self._specs = {name: one.spec for name, one in _extractors_of(model).items()}
        self._first = 0
        self._steps: list[list[Observation]] = []  # each has one for each zone
        self._told = pd.DataFrame()
        step_s = model.card.step_s
        self._teller = StepTeller(max(SETTLED_S, step_s)) if step_s else None  # the next step settles a boundary

    def add(self, observations: list[Observation] | None) -> None:
        if observations is None:
            last = self._steps[-1] if self._steps else [None] * len(self._zones)
            observations = [Observation.missed(after) for after in last]
        self._steps.append(observations)
        if len(self._steps) > 3 * self._reach + TIMELINE.count(self._model.card.longest_s):
            del self._steps[: self._reach]
            self._first += self._reach

    def finished(self, everything: bool) -> list[dict[str, Any]]:
        """The actions that have settled since the last call, or with `everything`, all that are left."""
        if not self._steps:
            return []
        recording = self._recording()
        offset_s = TIMELINE.to_seconds(self._first)
        found = self._model.find(recording)
        if self._teller:
            found = found.assign(start=(found.start + offset_s).round(3), end=(found.end + offset_s).round(3))
            edge_s = offset_s + TIMELINE.to_seconds(self._reach) / 2
            return _records(self._teller.new(found, edge_s, np.inf if everything else offset_s + recording.duration_s))
        if self._first:  # nearer the window's edge than this, an action may be cut, and has had its turn
            found = found[found.start > TIMELINE.to_seconds(self._reach) / 2]
        found = found[everything | (found.end <= recording.duration_s - SETTLED_S)]
        if found.empty:
            return []
        found = found.assign(start=(found.start + offset_s).round(3), end=(found.end + offset_s).round(3), told=False)
        told = self._told[self._told.end > offset_s] if len(self._told) else found[:0]
        new = self._model.accepted_rows(self._model.joined([told.assign(told=True), found])).query("not told")
        self._told = self._model.joined([told, new])
        return _records(new)

    def _recording(self) -> Recording:
        needs = self._model.needs
        given = Recording.of("live", TIMELINE.to_seconds(len(self._steps)), {})
        zones = []
        for zone, observations in zip(self._zones, zip(*self._steps, strict=True), strict=True):
            collector = Collector(self._specs)
            for observation in observations:
                collector.add(observation)
            zones.append(ZoneTracks(given, zone, collector.finished(), self._specs))
        return recording_of(given.name, zones, needs.people).with_streams(needs.conformed)
