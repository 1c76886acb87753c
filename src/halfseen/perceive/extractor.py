"""One decode of a film feeds both extractors."""

from collections.abc import Callable
from functools import cache

import numpy as np

from halfseen.core.errors import InputError
from halfseen.core.recording import Features, Poses
from halfseen.core.region import Region
from halfseen.core.skeleton import skeleton
from halfseen.formats.video import Video
from halfseen.perceive.appearance import Appearance
from halfseen.perceive.blazepose import JOINTS, BlazePose
from halfseen.perceive.identity import LAYOUT, TIMELINE
from halfseen.perceive.occluders import Occluder
from halfseen.perceive.tracker import PEOPLE, Tracker

LONGEST_SIDE_PX = 960  # the networks see 256 px of a person, so more would be converted for nothing
WRISTS, SEEN_WRIST = [15, 16], 0.3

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


def extract_film(
    video: Video,
    steps: range,
    region: Region | None,
    occluder: Occluder | None,
    appearance: Appearance | None,
    advance: Callable[[float], None],
) -> tuple[Poses, Features | None]:
    """Poses, and features too if there is an `appearance` to gather them."""
    viewer = Viewer(video.width, video.height, region, appearance)
    # People come first, so that the memory of a place that nobody takes is never touched.
    keypoints, confidence = np.zeros((PEOPLE, len(steps), JOINTS, 2), "f"), np.zeros((PEOPLE, len(steps), JOINTS), "f")
    for row, (step, whole) in enumerate(zip(steps, video.pictures(TIMELINE, steps, viewer.scale), strict=True)):
        points, trust = viewer.look(occluder(whole, step, viewer.scale) if occluder else whole)
        used = slice(max(viewer.tracker.slots_used, 1))
        keypoints[used, row], confidence[used, row] = points[used], trust[used]
        advance(1)
    poses = Poses(keypoints[used].swapaxes(0, 1), confidence[used].swapaxes(0, 1), TIMELINE, skeleton(LAYOUT))
    return poses, appearance.take() if appearance else None
