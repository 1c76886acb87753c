"""One decode of a film feeds both extractors."""

from collections.abc import Callable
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
WRISTS, SEEN_WRIST = [15, 16], 0.3

pose_model = cache(BlazePose)


def extract_film(
    video: Video,
    steps: range,
    region: Region | None,
    occluder: Occluder | None,
    appearance: Appearance | None,
    advance: Callable[[float], None],
) -> tuple[Poses, Features | None]:
    """Poses, in the whole picture's pixels, and features too if there is an `appearance` to gather them."""
    region = (region or Region(0, 0, video.width, video.height)).within(video.width, video.height)
    scale = min(1, LONGEST_SIDE_PX / max(region.width, region.height))
    left, top, width, height = np.rint(np.multiply(region, scale)).astype(int)
    tracker, people = Tracker(pose_model()), []
    for step, whole in zip(steps, video.pictures(TIMELINE, steps, scale), strict=True):
        picture = (occluder(whole, step, scale) if occluder else whole)[top : top + height, left : left + width]
        people.append(tracker(picture))
        if appearance:
            joints, trust = (part[:, WRISTS] for part in people[-1])
            appearance.add(picture, tracker.squares(), joints[trust > SEEN_WRIST], tracker.cut)
        advance(1)
    keypoints, confidence = map(np.array, zip(*people, strict=True))
    slots = max(tracker.slots_used, 1)
    keypoints = ((keypoints[:, :slots] + (left, top)) / scale).astype(np.float32)
    poses = Poses(keypoints, confidence[:, :slots], TIMELINE, skeleton(LAYOUT))
    return poses, appearance.features() if appearance else None
