"""Opening a video file, and walking its packets on a clock that only goes forward."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags

from halfseen.core import limits
from halfseen.core.errors import DamagedError

# An absolute path is never taken for a URL, and the whitelist stops a playlist from naming one.
SAFE_OPTIONS = {"protocol_whitelist": "file", "max_pixels": str(limits.PICTURE_PIXELS.most)}
NO_DECODING = {"codec_whitelist": "none"}  # opens a file ten times as fast, where only its header matters
# A clock that moves further than these was set anew. They are the bounds of FFmpeg's own tool.
JUMP_BACK_S = 0.1
JUMP_AHEAD_S = 10.0


@contextmanager
def opened(path: Path, **options: str) -> Iterator[InputContainer]:
    """The file at `path`, which has a video track. `options` are FFmpeg's."""
    try:
        with av.open(str(path.absolute()), options=SAFE_OPTIONS | options) as container:
            if not container.streams.video:
                raise DamagedError(f"{path}: the file has no video track; give a video")
            decoder = container.streams.video[0].codec_context
            if decoder is None:
                raise DamagedError(f"{path}: its video is in a codec that FFmpeg lacks; export it as H.264")
            limits.PICTURE_PIXELS.check(decoder.width * decoder.height, path)
            yield container
    except av.FFmpegError as error:
        raise DamagedError(f"{path}: cannot be read as video ({error.strerror}); copy or export it again") from error


def is_bare(container: InputContainer) -> bool:
    """Whether it is a codec's stream alone, such as .h264 or .mjpeg, for which FFmpeg makes timestamps up."""
    return bool(container.format.flags & Flags.no_timestamps.value) or container.format.name.endswith("_pipe")


def may_jump(container: InputContainer) -> bool:
    """Whether it is a broadcast format, such as .mts, whose clock may be set anew at any point."""
    return bool(container.format.flags & Flags.ts_discont.value)


def video_packets(container: InputContainer) -> Iterator[av.Packet]:
    """Those of the first video track. Where recordings were joined end to end, each is timed on from the last."""
    packets = container.demux(video=0)
    return packets if container.format.name.startswith("mov") else _timed_on(container, packets)  # MP4 cannot jump


def _timed_on(container: InputContainer, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    tick_s = float(container.streams.video[0].time_base or 1)
    is_broadcast = may_jump(container)
    shift = 0  # this and the times below are in ticks
    last_dts = None
    duration = 0
    shown_until = -sys.maxsize
    for packet in packets:
        if packet.dts is not None:
            step = 0 if last_dts is None else packet.dts + shift - last_dts
            # Other formats have true gaps, and may leave FFmpeg to guess the order of frames between keyframes.
            went_back = step * tick_s < -JUMP_BACK_S and (is_broadcast or packet.is_keyframe)
            leapt = is_broadcast and (step - duration) * tick_s > JUMP_AHEAD_S
            if went_back or leapt:
                shift += duration - step
                if packet.pts is not None:
                    shift = max(shift, shown_until - packet.pts)
                step = duration
            duration = packet.duration or max(step, 0)
            last_dts = packet.dts = packet.dts + shift
        if packet.pts is not None:
            packet.pts += shift
            shown_until = max(shown_until, packet.pts + duration)
        yield packet


def decoded(packet: av.Packet) -> list[av.VideoFrame] | None:
    """The frames that `packet` completes, or None if it is too damaged to decode."""
    try:
        return [frame for frame in packet.decode() if isinstance(frame, av.VideoFrame)]
    except av.FFmpegError:  # each decoder has its own code for bad data
        return None
