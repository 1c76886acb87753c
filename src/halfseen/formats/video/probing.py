"""What a video file or a folder of frames holds."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from halfseen.core import limits
from halfseen.core.errors import DamagedError
from halfseen.formats.reading import numbered_pictures
from halfseen.formats.video.decoding import FrameFolder, Video, opened, picture_file

MISSING_END_S = 1.0  # a file that is this much shorter than its header says was cut off
BROWSERS_PLAY = {(".mp4", "h264"), (".m4v", "h264"), (".webm", "vp8"), (".webm", "vp9")}
EIGHT_BIT_420 = ("yuv420p", "yuvj420p")


def probe(path: Path, fps: float | None = None) -> Video:
    """Decode one frame and walk the packets of the rest, since headers round, omit or overstate the duration.

    `fps` is for a folder of frames.
    """
    if path.is_dir():
        return _probe_folder(path, fps)
    with opened(path) as container:
        stream = container.streams.video[0]
        first = next(container.decode(stream), None)
        if first is None or stream.time_base is None:
            raise DamagedError(f"{path}: the video has no frames; export it again")
        tick_s, first_s = float(stream.time_base), first.time or 0.0
        stated_s, fps = (stream.duration or 0) * tick_s, float(stream.average_rate or stream.guessed_rate or 25)
        width, height = round(first.width * (stream.sample_aspect_ratio or 1)), first.height
        turns, created = round(first.rotation / 90) % 4, _created(container)
        usual = (path.suffix.lower(), stream.codec_context.name) in BROWSERS_PLAY and first.format.name in EIGHT_BIT_420
        is_plain_h264 = stream.codec_context.name == "h264" and not first.interlaced_frame
        player_offset_s = max(round(first_s - (container.start_time or 0) / av.time_base, 5), 0.0)
        plays = usual and abs(first_s) < 0.02 and width == first.width
    with opened(path) as container:
        packets = ((p.pts, p.duration) for p in container.demux(video=0) if p.size and not p.is_discard)
        ticks = np.fromiter(packets, (float, 2))
    # Packets out of order show that their times are the frames' own. In HEVC, a higher layer may need any frame.
    may_skip = is_plain_h264 and bool((np.diff(ticks[:, 0]) < 0).any()) and not np.isnan(ticks[:, 0]).any()
    ticks = ticks[np.argsort(ticks[:, 0])]
    times_s = ticks[:, 0] * tick_s - first_s
    times_s = np.r_[times_s[times_s > -1e-6], times_s[-1:] + (np.nan_to_num(ticks[-1:, 1]).sum() * tick_s or 1 / fps)]
    if np.isnan(ticks[:, 0]).any() or len(times_s) < 2:
        times_s = np.arange(max(len(ticks), 1) + 1) / fps
    if times_s[-1] < stated_s - first_s - MISSING_END_S:
        raise DamagedError(f"{path}: the video stops at {times_s[-1]:.1f} s of {stated_s:.1f} s; copy it again")
    limits.SECONDS.check(times_s[-1], path)
    limits.PICTURE_PIXELS.check(width * height, path)
    if turns % 2:
        width, height = height, width
    return Video(path, times_s, width, height, turns, first_s, plays, created, may_skip, player_offset_s)


def _created(container: InputContainer) -> datetime | None:
    with suppress(ValueError):
        created = datetime.fromisoformat(container.metadata.get("creation_time", "")).replace(tzinfo=None)
        return created if created.year > 2000 else None  # earlier is a clock that was never set
    return None


def _probe_folder(folder: Path, fps: float | None) -> Video:
    files = numbered_pictures(folder)
    if not fps:
        raise DamagedError(f"{folder}: a folder of frames does not state their rate; give --fps")
    first = picture_file(files[0])
    return FrameFolder(folder, np.arange(len(files) + 1) / fps, first.width, first.height, 0, 0)
