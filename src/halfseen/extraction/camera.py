"""Pictures from a camera, a network stream or a file, one for each step of our clock."""

import errno
import re
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count, islice, repeat

import av
import numpy as np
from av.container import InputContainer

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.extraction.certificates import is_secure, tls_options
from halfseen.extraction.clock import TIMELINE
from halfseen.formats.discovery import Place, paths_of
from halfseen.formats.video import probe
from halfseen.formats.video.packets import decoded
from halfseen.formats.video.showing import Orientation
from halfseen.progress import say

URL = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
NETWORK = {"protocol_whitelist": "http,https,tcp,tls,rtsp,rtsps,rtp,udp,crypto", "rtsp_transport": "tcp"}
QUICK_START = {"analyzeduration": "500000", "max_pixels": str(limits.PICTURE_PIXELS.most)}
TIMEOUT_S = 10
RETRY_S = (0.5, 1, 2, 5)
MOST_LAG_S, KEPT_WHEN_BEHIND = 0.7, 4  # beyond that lag, only every so many steps is looked at
WAITED_S = 0.02  # for a packet, which shows that we are at the live edge
JUMP_S = 5.0  # a stream's clock that moves further in one frame has been reset
SAY_EVERY_S = 10
REORDERED = 16  # packets: the most by which a frame may come out of the decoder after it went in
SETTLING_S = 1.5  # of a new connection, by when what was buffered has been read and its pictures are live
MAC_RATES = ("30", "ntsc", "25", "24", "60", "50", "20", "15", "10", "5")


def pictures(source: str, *, certificate: Place | None = None) -> Iterator[np.ndarray | None]:
    """RGB as a player shows it, or None for a step that was dropped or that the stream missed.

    `source` is a file, a camera's number or device, or an RTSP or HTTP address. `certificate` is a PEM file with the
    camera's own certificate, or that of whoever signed it, for an https:// or rtsps:// address.
    """
    options = tls_options(source, None if certificate is None else paths_of(certificate)[0], TIMEOUT_S)
    if URL.match(source) or source.isdigit() or source.startswith(("/dev/video", "video=")):
        return _live(source, options)
    (path,) = paths_of(source)
    if not path.is_file():
        raise InputError(f"{without_secrets(source)}: not a file, a camera's number, or an RTSP or HTTP address")
    video = probe(path)
    return video.pictures(TIMELINE, video.steps(TIMELINE))


def without_secrets(source: str) -> str:
    """Cameras take passwords before the host, in the path and in the query, so only the host is shown."""
    scheme, mark, rest = source.partition("://")
    return f"{scheme}://{re.split('[/?#]', rest.rpartition('@')[2])[0]}" if mark else source


def _live(source: str, options: dict[str, str]) -> Iterator[np.ndarray | None]:
    name = without_secrets(source)
    steps = failures = 0
    began = np.inf  # when step 0 was live, on this machine's clock. A picture can come late, but never early.
    while True:
        reason = "it ended"
        remedy = "check the address, the password or the camera"
        try:
            with _opened(source, options) as container:
                stepped = _stepped(container)
                for picture in _after_break(stepped, began + TIMELINE.to_seconds(steps)) if steps else stepped:
                    began = min(began, time.monotonic() - TIMELINE.to_seconds(steps))
                    steps += 1
                    failures = 0
                    yield picture
                if container.duration and steps:  # a file that is only served from elsewhere
                    return
        except (av.FFmpegError, IndexError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "it has no video"  # the error's own text has the address
            if is_secure(source) and getattr(error, "errno", None) == errno.EIO:  # as any failure of TLS is
                remedy = "its certificate may not be trusted, so give the camera's own with --certificate"
        if not steps:
            raise InputError(f"{name}: no picture came ({reason}); {remedy}")
        if not failures:
            say(f"{name}: the stream broke after {TIMELINE.to_seconds(steps):.0f} s ({reason}). Reconnecting.")
        time.sleep(RETRY_S[min(failures, len(RETRY_S) - 1)])
        failures += 1


def _after_break(stepped: Iterator[np.ndarray | None], due: float) -> Iterator[np.ndarray | None]:
    """A new connection's pictures, after a None for each step since the first missed one was `due`."""
    first = []
    began = np.inf
    for step, picture in enumerate(islice(stepped, TIMELINE.count(SETTLING_S))):
        began = min(began, time.monotonic() - TIMELINE.to_seconds(step))
        first.append(picture)
    missed = round(TIMELINE.to_steps(began - due)) if first else 0
    return chain(repeat(None, missed), first, stepped)


def _opened(source: str, options: dict[str, str]) -> InputContainer:
    if URL.match(source):
        return av.open(source, options=NETWORK | QUICK_START | options, timeout=TIMEOUT_S)
    if sys.platform == "darwin":  # its driver cannot be left to choose a rate, and refuses any that the camera lacks
        for rate in MAC_RATES[:-1]:
            with suppress(av.FFmpegError):
                return av.open(source, format="avfoundation", options={"framerate": rate})
        return av.open(source, format="avfoundation", options={"framerate": MAC_RATES[-1]})
    if sys.platform == "win32":
        return av.open(source, format="dshow")
    return av.open(f"/dev/video{source}" if source.isdigit() else source, format="v4l2")


def _stepped(container: InputContainer) -> Iterator[np.ndarray | None]:
    steps = count()
    dropped = 0
    said = -np.inf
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
    time_s = 0.0
    stamp_s = None
    asked = began = time.monotonic()
    waits_s: deque[float] = deque(maxlen=REORDERED)
    for packet in container.demux(container.streams.video[0]):
        now = time.monotonic()
        waits_s.append(now - asked)
        if now - asked > WAITED_S:
            began = max(began, now - time_s)
        for frame in decoded(packet) or []:  # one torn packet is no reason to hang up
            # Motion JPEG over HTTP has no clock, and FFmpeg makes one up.
            own_s = now if frame.time is None or "jpeg" in container.format.name else frame.time
            if stamp_s is not None:
                # A clock that leaps was reset, or the stream stalled. Our own wait tells how much time has passed.
                time_s += max(own_s - stamp_s, 0) if abs(own_s - stamp_s) < JUMP_S else max(waits_s)
            stamp_s = own_s
            yield frame, time_s, time.monotonic() - began - time_s
        asked = time.monotonic()


def _shown(frame: av.VideoFrame, container: InputContainer) -> np.ndarray:
    width = round(frame.width * (container.streams.video[0].sample_aspect_ratio or 1))
    return Orientation.of(frame).shown(frame.to_ndarray(width=width, format="rgb24"))
