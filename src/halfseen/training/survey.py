"""A first look at the labelled video: whether whole people are in it and, if not, where things move."""

from dataclasses import replace

import numpy as np

from halfseen.core.errors import InputError
from halfseen.core.region import WHOLE_PICTURE
from halfseen.core.streams import PEOPLED_SHARE, SEEN_CONFIDENCE
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.inputs import Source
from halfseen.extraction.job import Job
from halfseen.extraction.recordings import Needs, recordings, run_jobs
from halfseen.extraction.streams.base import Options
from halfseen.hardware import Hardware
from halfseen.training.splits import Part

GLIMPSE_S = 8.0
MOST_GLIMPSES = 8
FOCUS_SHARE = 0.97  # of the movement, along each axis
WORTH_FOCUSING = 0.6  # the share of the picture, up to which a closer view shows more


def is_peopled(sources: list[Source], parts: list[Part], hardware: Hardware) -> bool:
    """Whether people are seen in glimpses of the actions in these `parts`. It stops once that is sure."""
    by_name = {source.given.name: source for source in sources}
    starts = [(part.video, start_s) for part in parts for start_s in part.actions.start]
    chosen = np.unique(np.linspace(0, len(starts) - 1, MOST_GLIMPSES).astype(int))
    seen = 0.0
    for name, start_s in (starts[index] for index in chosen):
        source = by_name[name]
        assert source.video
        every = source.video.steps(TIMELINE)
        first = min(TIMELINE.count(start_s), len(every) - 1)
        job = Job(source, (), every[first : first + TIMELINE.count(GLIMPSE_S)])
        try:
            (glimpse,) = run_jobs([job], Needs(), "Looking for people", hardware)
        except InputError:  # a damaged video is named and left out when all of it is watched
            continue
        assert glimpse.poses
        seen += np.mean(glimpse.poses.presence().max(1) >= SEEN_CONFIDENCE) / len(chosen)
        if seen >= PEOPLED_SHARE:
            return True
    return False


def without_people(sources: list[Source], hardware: Hardware) -> Options:
    """For videos without people: no tracking, and a close-up of the part of the picture in which things move."""
    options = sources[0].options._replace(tracking="none")
    sources = [replace(source, options=options) for source in sources]
    name, spec = next((name, spec) for name, spec in sources[0].specs.items() if spec.kind == "grid")
    movement = np.zeros(spec.shape[:2])
    for recording in recordings(sources, Needs({name: spec}), hardware):
        for track in recording.tracks(per_person=False):
            cells = track.streams[name].values
            cells = np.square(cells[:: len(cells) // 2000 + 1], dtype=np.float32).sum(-1)
            movement += (cells - np.median(cells, 0)).clip(0).sum(0)  # above the noise of each cell
    left, right = _central(movement.sum(0))
    top, bottom = _central(movement.sum(1))
    is_closer = (right - left) * (bottom - top) <= WORTH_FOCUSING
    return options._replace(focus=(left, top, right, bottom) if is_closer else WHOLE_PICTURE)


def _central(amounts: np.ndarray) -> tuple[float, float]:
    """The shares of an axis between which most of the `amounts` lie, with half a cell to spare."""
    if not amounts.any():
        return 0.0, 1.0
    shares = amounts.cumsum() / amounts.sum()
    first, last = shares.searchsorted([(1 - FOCUS_SHARE) / 2, (1 + FOCUS_SHARE) / 2])
    return round(max(0.0, float(first - 0.5) / len(amounts)), 4), round(min(1.0, float(last + 1.5) / len(amounts)), 4)
