"""The one pipeline, for files and cameras: find the people in a picture, frame them, and run each extractor."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, Future
from functools import cache
from typing import NamedTuple

import numpy as np

from halfseen.core.errors import InputError
from halfseen.core.region import Region
from halfseen.extraction.crop import CloseUp, Framer, Framing
from halfseen.extraction.sightings import SKELETON, Sighting, Sightings
from halfseen.extraction.streams.base import Extractor, Options
from halfseen.formats.model_card import Tracking

LONGEST_SIDE_PX = 960  # the networks see 256 px of a person, so more would be converted for nothing

Row = Future[np.ndarray | None]  # one step of a stream


class Observation(NamedTuple):
    """One step of one zone."""

    sighting: Sighting  # the tracker's, in pixels of the full-size picture
    rows: Mapping[str, Mapping[int, Row]]  # by stream and track

    @classmethod
    def missed(cls, before: "Observation | None") -> "Observation":
        """A step without a picture. Whoever was there the step `before` is taken to stay."""
        return cls(Sighting.unseen(before.sighting.identities if before else None), {})


class Plan(NamedTuple):
    """What is wanted of one zone."""

    region: Region | None
    options: Options
    extractors: Mapping[str, Extractor]
    scene: bool = True  # streams of everybody at once
    people: bool = False  # streams of each person
    tracked: Sightings | None = None  # what the tracker found before, so that it need not run
    steering: Sightings | None = None  # a pose file's people, whom the close-ups follow in place of the tracker's


@cache
def tracker_maker(tracking: Tracking) -> Callable[[], Callable[[np.ndarray], Sighting]]:
    """Loads the pose networks, once. OpenVINO is slow to import, and a full cache needs none."""
    if tracking == "none":
        return lambda: lambda picture: Sighting.unseen()
    from halfseen.extraction.blazepose import BlazePose
    from halfseen.extraction.tracker import Tracker

    model = BlazePose()
    return lambda: Tracker(model, wary=tracking == "wary")


def scale_for(width: int, height: int, regions: Sequence[Region | None]) -> float:
    """The size at which to take pictures of `width` x `height`, so that each of the `regions` has enough detail."""
    sides_px = [max(_inside(region, width, height)[2:]) for region in regions]
    return min(1, LONGEST_SIDE_PX / min(sides_px))


class Pipeline:
    """Takes one camera's pictures in order, at `scale` times their `size`. Slow extractors run on `pool`."""

    def __init__(self, plan: Plan, size: tuple[int, int], scale: float, pool: Executor) -> None:
        self._plan = plan
        self._scale = scale
        self._pool = pool
        self._box = np.rint(np.multiply(_inside(plan.region, *size), scale)).astype(int)
        self._tracker = None if plan.tracked else tracker_maker(plan.options.tracking)()
        self._framer = Framer(plan.scene, plan.people, plan.options.focus)
        joints = (plan.steering.poses.skeleton if plan.steering else SKELETON).joints
        self._wrists = [index for index, joint in enumerate(joints) if joint.endswith("wrist")]
        self._previous: np.ndarray | None = None
        self._rows: Mapping[str, Mapping[int, Row]] = {}
        self._step = 0
        self._since_cut = 0

    def __call__(self, whole: np.ndarray) -> Observation:
        left, top, width, height = self._box
        picture = whole[top : top + height, left : left + width]
        sighting = self._track(picture)
        followed = self._plan.steering[self._step] if self._plan.steering else sighting
        followed = followed.moved(self._scale, -self._box[:2])._replace(is_cut=sighting.is_cut)
        self._since_cut = 0 if sighting.is_cut else self._since_cut
        framings = self._framer(np.array(picture.shape[1::-1], float), followed)
        previous = picture if self._previous is None else self._previous
        close_ups = {track: CloseUp(picture, previous, one, followed, self._wrists) for track, one in framings.items()}
        self._rows = {name: self._extract(name, close_ups) for name in self._plan.extractors}
        self._previous = picture
        self._step += 1
        self._since_cut += 1
        return Observation(sighting, self._rows)

    def _track(self, picture: np.ndarray) -> Sighting:
        if self._tracker:
            return self._tracker(picture).moved(1 / self._scale, self._box[:2] / self._scale)
        assert self._plan.tracked
        return self._plan.tracked[self._step]

    def _extract(self, name: str, close_ups: Mapping[int, CloseUp]) -> dict[int, Row]:
        extractor = self._plan.extractors[name]
        held = self._rows[name] if self._since_cut % extractor.every else {}
        started: dict[Framing, Row] = {}
        rows = {}
        for track, close_up in close_ups.items():
            if track not in held and close_up.framing not in started:
                started[close_up.framing] = self._start(extractor, close_up)
            rows[track] = held.get(track) or started[close_up.framing]
        return rows

    def _start(self, extractor: Extractor, close_up: CloseUp) -> Row:
        if extractor.is_slow:
            return self._pool.submit(extractor, close_up)
        row: Row = Future()
        row.set_result(extractor(close_up))
        return row


def _inside(region: Region | None, width: int, height: int) -> Region:
    region = (region or Region(0, 0, width, height)).within(width, height)
    if min(region.width, region.height) < 1:
        raise InputError(f"the region misses the picture, {width} x {height}; move it")
    return region
