"""Pictures from a camera, a network stream or a file, one for each step of our clock."""

import re
import sys
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.formats.video import probe
from halfseen.perceive.identity import TIMELINE
from halfseen.progress import say

URL = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
NETWORK = {"protocol_whitelist": "http,https,tcp,tls,rtsp,rtsps,rtp,udp,crypto", "rtsp_transport": "tcp"}
QUICK_START = {"analyzeduration": "500000", "max_pixels": str(limits.PICTURE_PIXELS.most)}
TIMEOUT_S, RETRY_S = 10, (0.5, 1, 2, 5)
MOST_LAG_S, KEPT_WHEN_BEHIND = 0.7, 4  # beyond that lag, only every so many steps is looked at
WAITED_S = 0.02  # for a packet, which shows that we are at the live edge
JUMP_S = 5.0  # a stream's clock that moves further in one frame has been reset
SAY_EVERY_S = 10


def pictures(source: str) -> Iterator[np.ndarray | None]:
    """RGB as a player shows it, or None for a step that was dropped or that the stream missed."""
    if URL.match(source) or source.isdigit() or source.startswith(("/dev/video", "video=")):
        return _live(source)
    if not Path(source).is_file():
        raise InputError(f"{without_secrets(source)}: not a file, a camera's number, or an RTSP or HTTP address")
    video = probe(Path(source))
    return video.pictures(TIMELINE, video.steps(TIMELINE))


def without_secrets(source: str) -> str:
    """Cameras take passwords before the host, in the path and in the query, so only the host is shown."""
    scheme, mark, rest = source.partition("://")
    return f"{scheme}://{re.split('[/?#]', rest.rpartition('@')[2])[0]}" if mark else source


def _live(source: str) -> Iterator[np.ndarray | None]:
    name, step, failures, heard = without_secrets(source), 0, 0, None
    while True:
        reason = "it ended"
        try:
            with _opened(source) as container:
                missed = 0 if heard is None else TIMELINE.count(time.monotonic() - heard)
                yield from [None] * missed
                for picture in _stepped(container):
                    yield picture
                    step, failures, heard = step + 1, 0, time.monotonic()
                if container.duration and heard is not None:  # a file that is only served from elsewhere
                    return
        except (av.FFmpegError, IndexError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "it has no video"  # the error's own text has the address
        if heard is None:
            raise InputError(f"{name}: no picture came ({reason}); check the address, the password or the camera")
        if not failures:
            say(f"{name}: the stream broke after {TIMELINE.to_seconds(step):.0f} s ({reason}). Reconnecting.")
        time.sleep(RETRY_S[min(failures, len(RETRY_S) - 1)])
        failures += 1


def _opened(source: str) -> InputContainer:
    if URL.match(source):
        return av.open(source, options=NETWORK | QUICK_START, timeout=TIMEOUT_S)
    driver = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")
    device = f"/dev/video{source}" if driver == "v4l2" and source.isdigit() else source
    return av.open(device, format=driver, options={"framerate": "30"})


def _stepped(container: InputContainer) -> Iterator[np.ndarray | None]:
    steps, dropped, said = count(), 0, -np.inf
    step = next(steps)
    for frame, time_s, lag_s in _timed(container):
        while time_s > TIMELINE.to_seconds(step) - 0.02:
            stale = time_s > TIMELINE.to_seconds(step) + 1
            if behind := lag_s > MOST_LAG_S and step % KEPT_WHEN_BEHIND:
                dropped += 1
                if time.monotonic() - said > SAY_EVERY_S:
                    said = time.monotonic()
                    say(f"Falling {lag_s:.1f} s behind, so dropping frames: {dropped} of {step + 1} steps so far.")
            yield None if behind or stale else _shown(frame, container)
            step = next(steps)


def _timed(container: InputContainer) -> Iterator[tuple[av.VideoFrame, float, float]]:
    """Each frame, its time from the first, and how far we are behind the stream."""
    stream, time_s, stamp_s, began = container.streams.video[0], 0.0, None, time.monotonic()
    asked = began
    for packet in container.demux(stream):
        if (now := time.monotonic()) - asked > WAITED_S:
            began = max(began, now - time_s)
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # one torn packet is no reason to hang up
            frames = []
        for frame in frames:
            assert isinstance(frame, av.VideoFrame)
            # Motion JPEG over HTTP has no clock, and FFmpeg makes one up.
            own_s = now if frame.time is None or "jpeg" in container.format.name else frame.time
            time_s += own_s - stamp_s if stamp_s is not None and 0 < own_s - stamp_s < JUMP_S else 0
            stamp_s = own_s
            yield frame, time_s, time.monotonic() - began - time_s
        asked = time.monotonic()


def _shown(frame: av.VideoFrame, container: InputContainer) -> np.ndarray:
    width = round(frame.width * (container.streams.video[0].sample_aspect_ratio or 1))
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(width=width, format="rgb24"), round(frame.rotation / 90)))
