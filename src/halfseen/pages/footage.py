"""Video and skeletons in forms that a browser takes."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from halfseen.core.atomic import write_text
from halfseen.core.blocks import blocks, by_blocks, release
from halfseen.core.region import Region
from halfseen.core.streams import Poses
from halfseen.formats.video import Video, write_video
from halfseen.pages.regions import blacked_out
from halfseen.pages.repacking import repack
from halfseen.progress import tracked

SMALL_PX = 854
CHUNK_FRAMES = 2000
MOST_POSE_HZ = 15
MOST_DRAWN = 6
DRAWN_CONFIDENCE = 0.3
LEVELS = 2**16 - 1


def copy_for_browser(video: Video, path: Path, regions: Sequence[Region] = ()) -> None:
    """Write the picture of `video` to `path`, on our clock: no sound, no tags, nothing outside `regions`."""
    if not regions and repack(video, path):
        return
    timeline = video.playback
    steps = video.steps(timeline)
    pictures = video.pictures(timeline, steps, min(1, SMALL_PX / max(video.width, video.height)))
    pictures = tracked(f"Copying {video.path.name} for the browser", blacked_out(pictures, video, regions), len(steps))
    write_video(path, pictures, round(timeline.rate_hz), drawn=True)


def flattened(poses: Poses, video: Video | None) -> tuple[np.ndarray, np.ndarray, float]:
    """Joints as shares of the picture, whether each is to be drawn, and the picture's width over its height.

    Without a video, or in 3D, the picture is a front view that holds all of the poses.
    """
    points = poses.keypoints[:, :MOST_DRAWN, :, :2]
    is_3d = poses.keypoints.shape[-1] == 3
    seen = by_blocks(lambda trust: trust >= DRAWN_CONFIDENCE, poses.confidence[:, :MOST_DRAWN])
    if video and not is_3d:
        size = np.array([video.width, video.height], "f")
        return by_blocks(lambda x: x / size, points), seen, video.width / video.height
    stride = seen.size // 10**5 + 1
    sample = np.concatenate([points[rows][seen[rows]][::stride] for rows in blocks(points, seen)])
    low, high = np.quantile(sample if len(sample) else np.eye(2), [0.001, 0.999], axis=0)
    size = 1.15 * max(high[0] - low[0], (high[1] - low[1]) * 4 / 3, 1e-6) * np.array([1, -3 / 4 if is_3d else 3 / 4])
    return by_blocks(lambda x: ((x - (low + high) / 2) / size + 0.5).astype(np.float32), points), seen, 4 / 3


def write_skeletons(poses: Poses, video: Video | None, folder: Path, stem: str) -> dict[str, Any]:
    """As scripts of a few minutes each, since a page opened from disk can load nothing else. Returns their index."""
    stride = max(1, round(poses.timeline.rate_hz / MOST_POSE_HZ))
    points, seen, aspect = flattened(poses, video)
    for chunk, first in enumerate(range(0, len(points), CHUNK_FRAMES * stride)):
        rows = slice(first, first + CHUNK_FRAMES * stride, stride)
        levels = np.rint((points[rows] + 0.5) / 2 * LEVELS).clip(1, LEVELS) * seen[rows, ..., None]
        name = f"{stem}-{chunk}"
        release(points, seen)
        write_text(folder / f"{name}.js", f"receiveSkeletons({json.dumps(name)}, {json.dumps(packed(levels, '<u2'))})")
    about = {"stem": stem, "rate": poses.timeline.rate_hz / stride, "chunk": CHUNK_FRAMES, "people": points.shape[1]}
    return about | {"bones": poses.skeleton.drawn_bones.tolist(), "frames": -(-len(points) // stride), "aspect": aspect}


def packed(values: np.ndarray, kind: str = "u1") -> str:
    return base64.b64encode(values.astype(kind).tobytes()).decode()
