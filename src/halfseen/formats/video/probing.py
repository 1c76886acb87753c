"""What a video file or a folder of frames holds."""

from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from halfseen.core import limits
from halfseen.core.errors import DamagedError, InputError, warn
from halfseen.formats.reading import numbered_pictures
from halfseen.formats.video.completeness import check_whole
from halfseen.formats.video.decoding import FrameFolder, Video, picture_file
from halfseen.formats.video.packets import decoded, is_bare, opened, video_packets
from halfseen.formats.video.showing import Orientation

BROWSERS_PLAY = {(".mp4", "h264"), (".m4v", "h264"), (".webm", "vp8"), (".webm", "vp9")}
EIGHT_BIT_420 = ("yuv420p", "yuvj420p")


def probe(path: Path, fps: float | None = None) -> Video:
    """The video file or folder of frames at `path`. `fps` times a folder, or a bare stream such as .h264.

    One frame is decoded and the packets of the rest are walked, since headers round, omit or overstate the duration.
    """
    if fps is not None and not 0.001 <= fps <= 10_000:
        raise InputError(f"--fps is {fps}; give the frames a second, from 0.001 to 10000")
    if path.is_dir():
        return _probe_folder(path, fps)
    with opened(path) as container:
        stream = container.streams.video[0]
        first = next((frame for packet in video_packets(container) for frame in decoded(packet) or []), None)
        if first is None or stream.time_base is None:
            raise DamagedError(f"{path}: the video has no frames; export it again")
        codec = stream.codec_context.name
        width = round(first.width * (stream.sample_aspect_ratio or 1))
        bare_fps = _rate_of_bare(path, float(stream.codec_context.framerate or 0), fps) if is_bare(container) else None
    with opened(path) as container:
        packets = ((p.pts, p.duration) for p in video_packets(container) if p.size and not p.is_discard)
        ticks = np.fromiter(packets, (float, 2))
        if bare_fps:
            first_s = 0.0
            times_s = np.arange(len(ticks) + 1) / bare_fps
        else:
            first_s = first.time or 0.0
            times_s = _frame_times_s(container.streams.video[0], ticks, first_s)
        check_whole(container, path, max(first_s, 0) + times_s[-1])
        starts_s = (container.start_time or 0) / av.time_base
        created = _created(container)
    limits.SECONDS.check(times_s[-1], path)
    limits.PICTURE_PIXELS.check(width * first.height, path)
    orientation = Orientation.of(first)
    is_usual = (path.suffix.lower(), codec) in BROWSERS_PLAY and first.format.name in EIGHT_BIT_420 and not bare_fps
    # Packets out of order show that their times are the frames' own. In HEVC, a higher layer may need any frame.
    is_reordered = bool((np.diff(ticks[:, 0]) < 0).any()) and not np.isnan(ticks[:, 0]).any()
    return Video(
        path,
        times_s,
        *orientation.turned(width, first.height),
        orientation,
        first_s,
        plays_in_browser=is_usual and abs(first_s) < 0.02 and width == first.width and not orientation.flipped,
        created=created,
        may_skip=codec == "h264" and not first.interlaced_frame and is_reordered and not bare_fps,
        player_offset_s=max(round(first_s - starts_s, 5), 0.0),
    )


def is_video(path: Path) -> bool:
    """Whether FFmpeg finds moving pictures in the file at `path`, whatever its name."""
    with suppress(InputError), opened(path) as container:
        is_cover = container.streams.video[0].disposition & av.stream.Disposition.attached_pic
        return not is_cover and len([*islice(filter(lambda packet: packet.size, container.demux(video=0)), 2)]) == 2
    return False


def _frame_times_s(stream: av.VideoStream, ticks: np.ndarray, first_s: float) -> np.ndarray:
    """Of each frame and then of the end, from each packet's timestamp and duration in `ticks`."""
    tick_s = float(stream.time_base or 0)
    fps = float(stream.average_rate or stream.guessed_rate or 25)
    ticks = ticks[np.argsort(ticks[:, 0])]
    times_s = ticks[:, 0] * tick_s - first_s
    last_lasts_s = np.nan_to_num(ticks[-1:, 1]).sum() * tick_s or 1 / fps
    times_s = np.r_[times_s[times_s > -1e-6], times_s[-1:] + last_lasts_s]
    if np.isnan(ticks[:, 0]).any() or len(times_s) < 2:
        return np.arange(max(len(ticks), 1) + 1) / fps
    return times_s


def _rate_of_bare(path: Path, stated_fps: float, given_fps: float | None) -> float:
    """The user's rate wins, since a recorder may leave the encoder's default in the stream."""
    if not (given_fps or stated_fps):
        raise DamagedError(f"{path}: this stream does not state its frame rate; give --fps")
    if given_fps and stated_fps and abs(given_fps / stated_fps - 1) > 0.01:
        warn(f"{path}: the stream states {stated_fps:.4g} frames a second, and is read at --fps {given_fps:g}")
    return given_fps or stated_fps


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
    orientation = Orientation.of(first)
    size = orientation.turned(first.width, first.height)
    return FrameFolder(folder, np.arange(len(files) + 1) / fps, *size, orientation, 0)
