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
from halfseen.extraction.streams.motion import Motion, change_by_cell
from halfseen.hardware import Hardware
from halfseen.training.splits import Part

GLIMPSE_S = 8.0
MOST_GLIMPSES = 8
FOCUS_SHARE = 0.97  # of the movement, along each axis
WORTH_FOCUSING = 0.6  # the share of the picture, up to which a closer view shows more


def is_peopled(sources: list[Source], parts: list[Part], hardware: Hardware) -> bool:
    """Whether people are seen in glimpses of the actions in these `parts`. It stops once that is sure."""
    by_name = {source.given.name: source for source in sources}
    moments = sorted({(part.video, max(start_s, 0) // GLIMPSE_S) for part in parts for start_s in part.actions.start})
    jobs = []
    for index in np.unique(np.linspace(0, len(moments) - 1, MOST_GLIMPSES).astype(int)):
        name, number = moments[index]
        source = by_name[name]
        assert source.video
        first = TIMELINE.count(number * GLIMPSE_S)
        if steps := source.video.steps(TIMELINE)[first : first + TIMELINE.count(GLIMPSE_S)]:
            jobs.append(Job(source, (), steps))
    seen = 0.0
    for some in (jobs[:2], jobs[2:]):
        try:
            glimpses = [*run_jobs(some, Needs(), "Looking for people", hardware)]
        except InputError:  # a damaged video is named and left out when all of it is watched
            return True
        seen += sum(np.mean(one.poses.presence().max(1) >= SEEN_CONFIDENCE) for one in glimpses if one.poses)
        if seen >= PEOPLED_SHARE * len(jobs):
            return True
    return False


def without_people(sources: list[Source], hardware: Hardware) -> Options:
    """For videos without people: no tracking, and a close-up of the part of the picture in which things move."""
    options = sources[0].options._replace(tracking="none")
    sources = [replace(source, options=options) for source in sources]
    movement = np.zeros(Motion.spec.shape[:2])
    for recording in recordings(sources, Needs({"motion": Motion.spec}), hardware):
        for track in recording.tracks(per_person=False):
            grid = track.streams["motion"].values
            cells = change_by_cell(grid[:: len(grid) // 2000 + 1])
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
