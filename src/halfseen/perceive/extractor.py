"""One decode of a film feeds both extractors."""

from collections.abc import Callable
from functools import cache

import numpy as np

from halfseen.core.ahead import ahead
from halfseen.core.blocks import Spool
from halfseen.core.errors import InputError
from halfseen.core.recording import Features, Poses
from halfseen.core.region import Region
from halfseen.core.skeleton import skeleton
from halfseen.perceive.appearance import Appearance
from halfseen.perceive.blazepose import BlazePose
from halfseen.perceive.cache import Seen
from halfseen.perceive.film import Film
from halfseen.perceive.identity import LAYOUT, TIMELINE
from halfseen.perceive.tracker import Tracker

LONGEST_SIDE_PX = 960  # the networks see 256 px of a person, so more would be converted for nothing
WRISTS, SEEN_WRIST = [15, 16], 0.3
TAKE_EVERY = 512  # steps

pose_model = cache(BlazePose)


class Viewer:
    """Looks at one camera's pictures in order. It takes them at `scale` times their size."""

    def __init__(self, width: int, height: int, region: Region | None, appearance: Appearance | None) -> None:
        region = (region or Region(0, 0, width, height)).within(width, height)
        if min(region.width, region.height) < 1:
            raise InputError(f"the region misses the picture, {width} x {height}; move it")
        self.size, self.scale = (width, height), min(1, LONGEST_SIDE_PX / max(region.width, region.height))
        self._box = np.rint(np.multiply(region, self.scale)).astype(int)
        self.tracker, self._appearance = Tracker(pose_model()), appearance

    def look(self, whole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """People x joints of keypoints, in the full-size picture's pixels, and of confidence."""
        left, top, width, height = self._box
        picture = whole[top : top + height, left : left + width]
        keypoints, confidence = self.tracker(picture)
        if self._appearance:
            wrists = keypoints[:, WRISTS][confidence[:, WRISTS] > SEEN_WRIST]
            self._appearance.add(picture, self.tracker.squares(), wrists, self.tracker.cut)
        return ((keypoints + np.array([left, top])) / self.scale).astype(np.float32), confidence


def extract_film(film: Film, appearance: Appearance | None, advance: Callable[[float], None], threads: int) -> Seen:
    """Poses, and features too if there is an `appearance` to gather them. `threads` decode."""
    video, occluder = film.video, film.occluder()
    viewer = Viewer(video.width, video.height, film.region, appearance)
    pictures, people, values = video.pictures(TIMELINE, film.steps, viewer.scale, threads), Spool(), Spool()
    for step, whole in zip(film.steps, ahead(next, [(pictures,)] * len(film.steps), 1), strict=True):
        people.add(np.dstack(viewer.look(occluder(whole, step, viewer.scale) if occluder else whole))[None])
        if appearance and (step % TAKE_EVERY == 0 or step == film.steps[-1]):
            values.add(appearance.take())
        advance(1)
    used = people.finished()[:, : max(viewer.tracker.slots_used, 1)]
    poses = Poses(used[..., :2], used[..., 2], TIMELINE, skeleton(LAYOUT))
    return poses, Features(values.finished(), TIMELINE, film.extractor.name) if appearance else None
