"""One decode of a film feeds both extractors."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import cache

import numpy as np

from halfseen.core.recording import Features, Poses
from halfseen.core.region import Region
from halfseen.core.skeleton import skeleton
from halfseen.formats.video import Video
from halfseen.perceive.appearance import Appearance
from halfseen.perceive.blazepose import BlazePose
from halfseen.perceive.identity import LAYOUT, TIMELINE
from halfseen.perceive.occluders import Occluder
from halfseen.perceive.tracker import Tracker

LONGEST_SIDE_PX = 960  # the networks see 256 px of a person, so more would be converted for nothing

pose_model = cache(BlazePose)


def extract_film(
    video: Video,
    steps: range,
    region: Region | None,
    occluder: Occluder | None,
    appearance_pool: Executor | None,
    advance: Callable[[float], None],
) -> tuple[Poses, Features | None]:
    """Poses, in the whole picture's pixels, and features too if there is a pool to make them on."""
    region = (region or Region(0, 0, video.width, video.height)).within(video.width, video.height)
    scale = min(1, LONGEST_SIDE_PX / max(region.width, region.height))
    left, top, width, height = np.rint(np.multiply(region, scale)).astype(int)
    tracker, appearance = Tracker(pose_model()), Appearance(appearance_pool) if appearance_pool else None
    people = []
    for step, whole in zip(steps, video.pictures(TIMELINE, steps, scale), strict=True):
        picture = (occluder(whole, step, scale) if occluder else whole)[top : top + height, left : left + width]
        people.append(tracker(picture))
        if appearance:
            appearance.add(picture, tracker.squares(), tracker.cut)
        advance(1)
    keypoints, confidence = map(np.array, zip(*people, strict=True))
    slots = max(tracker.slots_used, 1)
    keypoints = ((keypoints[:, :slots] + (left, top)) / scale).astype(np.float32)
    poses = Poses(keypoints, confidence[:, :slots], TIMELINE, skeleton(LAYOUT))
    return poses, appearance.features() if appearance else None
