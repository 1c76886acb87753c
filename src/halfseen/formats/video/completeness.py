"""Whether a video file was cut short, as by a copy that stopped halfway."""

import struct
from pathlib import Path
from uuid import UUID

import av
from av.container import InputContainer

from halfseen.core.errors import DamagedError
from halfseen.formats.video.packets import is_bare, may_jump, opened

MISSING_END_S = 1.0  # a file that is this much shorter than its header says was cut off
UNKNOWN_AVI_FRAMES = 2**30  # what FFmpeg states when it cannot go back to fill in the number
ASF_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
ASF_LENGTH = struct.Struct("<64xQ8xQI")  # in those: the length in 100 ns, the preroll in ms, and flags
ASF_LIVE = 1


def check_whole(container: InputContainer, path: Path, end_s: float) -> None:
    """Refuse the file at `path`, open as `container`, if its header promises more than there is.

    `end_s` is when its last frame ends, on the file's own clock.
    """
    stated_s = _stated_for_video(container)
    if stated_s is None:
        stated_s = _stated_for_file(container, path)
        if end_s < stated_s - MISSING_END_S:  # but the sound may outlast the picture
            end_s = max(end_s, _end_of_any_track(path))
    if end_s < stated_s - MISSING_END_S:
        raise DamagedError(f"{path}: the video stops at {end_s:.1f} s of {stated_s:.1f} s; copy it again")


def _stated_for_video(container: InputContainer) -> float | None:
    """When the header says that the video track ends. None in a format that has no such field."""
    stream = container.streams.video[0]
    tick_s = float(stream.time_base or 0)
    if container.format.name == "avi":  # FFmpeg scales the duration down to the bytes that are there
        return stream.frames * tick_s if stream.frames < UNKNOWN_AVI_FRAMES else 0
    if container.format.name.startswith(("mov", "mxf", "ivf")):
        return (stream.duration or 0) * tick_s
    return None


def _stated_for_file(container: InputContainer, path: Path) -> float:
    """When the header says that the longest track ends, or 0 if it does not say."""
    if container.format.name == "asf":
        return _stated_by_asf(path)
    is_estimate = container.streams.video[0].duration is not None  # from the bit rate, and then given to each track
    if is_estimate or is_bare(container) or may_jump(container):
        return 0
    return (container.duration or 0) / av.time_base


def _stated_by_asf(path: Path) -> float:
    """FFmpeg drops this figure when the file is shorter than it should be, which is when we need it."""
    with path.open("rb") as file:
        header = file.read(2**16)
    at = header.find(ASF_PROPERTIES)
    if not 0 <= at <= len(header) - ASF_LENGTH.size:
        return 0
    length, preroll_ms, flags = ASF_LENGTH.unpack_from(header, at)
    return 0 if flags & ASF_LIVE else length / 1e7 - preroll_ms / 1e3


def _end_of_any_track(path: Path) -> float:
    with opened(path) as container:
        timed = (packet for packet in container.demux() if packet.time_base)
        ends_s = (((packet.pts or 0) + (packet.duration or 0)) * float(packet.time_base) for packet in timed)
        return max(ends_s, default=0)
