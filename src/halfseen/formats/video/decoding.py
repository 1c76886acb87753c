"""Video files, as a player shows them: upright, with square pixels, timed by presentation timestamps."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from halfseen.core import limits
from halfseen.core.errors import DamagedError
from halfseen.core.timeline import Timeline
from halfseen.formats.reading import numbered_pictures

TIE_S = 1e-3  # a step this near to halfway between two frames takes the earlier
MOST_PLAYBACK_FPS = 30
# An absolute path is never taken for a URL, and the whitelist stops a playlist from naming one.
SAFE_OPTIONS = {"protocol_whitelist": "file", "max_pixels": str(limits.PICTURE_PIXELS.most)}


@dataclass(frozen=True)
class Video:
    path: Path
    times_s: np.ndarray = field(repr=False, compare=False)  # of each frame, and then of the end
    width: int
    height: int
    quarter_turns: int  # anticlockwise, from stored to shown
    first_frame_s: float  # on the file's own clock
    plays_in_browser: bool = False  # as it is, and with the times that we give it
    created: datetime | None = None  # as the file states it
    may_skip: bool = False  # whether a frame that no other refers to can safely be left undecoded
    player_offset_s: float = 0.0  # when players show the first frame: later than 0 if the sound starts before it

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1])

    @property
    def frames(self) -> int:
        return len(self.times_s) - 1

    @property
    def fps(self) -> float:
        return self.frames / self.duration_s

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def steps(self, timeline: Timeline) -> range:
        return range(max(1, timeline.count(self.duration_s)))

    @property
    def playback(self) -> Timeline:
        """A steady clock for a copy that people will watch."""
        return Timeline(min(max(round(self.fps), 1), MOST_PLAYBACK_FPS))

    def pictures(self, timeline: Timeline, steps: range, scale: float = 1, threads: int = 0) -> Iterator[np.ndarray]:
        """The RGB frame nearest to each step, at `scale` times the shown size. Other frames are never converted.

        With 0 `threads`, FFmpeg chooses how many.
        """
        width, height = max(2, round(self.width * scale)), max(2, round(self.height * scale))
        if self.quarter_turns % 2:
            width, height = height, width
        converter = VideoReformatter()
        for frame in _with_contrast(self._nearest_frames(timeline, steps, threads)):
            picture = converter.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=threads)
            yield np.ascontiguousarray(np.rot90(picture.to_ndarray(), self.quarter_turns))

    def _nearest_frames(self, timeline: Timeline, steps: range, threads: int) -> Iterator[av.VideoFrame]:
        frames = self._timed_frames(timeline.to_seconds(np.asarray(steps)) - TIE_S, threads)
        (shown_s, shown), upcoming = next(frames), next(frames, None)
        for step in steps:
            while upcoming and (shown_s + upcoming[0]) / 2 < timeline.to_seconds(step) - TIE_S:
                (shown_s, shown), upcoming = upcoming, next(frames, None)
            yield shown

    def _timed_frames(self, wanted_s: np.ndarray, threads: int) -> Iterator[tuple[float, av.VideoFrame]]:
        """At least the frames that are nearest to `wanted_s`."""
        is_wanted = np.zeros(self.frames + 1, bool)
        is_wanted[((self.times_s[:-2] + self.times_s[1:-1]) / 2).searchsorted(wanted_s)] = True
        with opened(self.path) as container:
            stream, indices = container.streams.video[0], count()
            decoder = stream.codec_context
            decoder.thread_type, decoder.thread_count = "AUTO", threads
            for packet in container.demux(stream):
                if self.may_skip and packet.pts is not None:
                    time_s = packet.pts * float(packet.time_base) - self.first_frame_s
                    wanted = is_wanted[self.times_s[:-1].searchsorted(time_s - 1e-6)]
                    decoder.skip_frame = "DEFAULT" if wanted else "NONREF"
                for frame, index in zip(stream.decode(packet), indices, strict=False):
                    yield (index / self.fps if frame.time is None else frame.time - self.first_frame_s), frame


@dataclass(frozen=True)
class FrameFolder(Video):
    """Numbered pictures, in place of a video file."""

    @property
    def files(self) -> list[Path]:
        return numbered_pictures(self.path)

    def _nearest_frames(self, timeline: Timeline, steps: range, threads: int) -> Iterator[av.VideoFrame]:
        files = self.files
        for step in steps:
            yield picture_file(files[min(int(timeline.to_seconds(step) * self.fps + 0.49), len(files) - 1)])


def picture_file(path: Path) -> av.VideoFrame:
    with opened(path, pattern_type="none") as container:
        for frame in container.decode(video=0):
            return frame
    raise DamagedError(f"{path}: the picture is empty; export it again")


def _with_contrast(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """A thermal camera uses a narrow band of its 16 bits. Like its own viewer, we spread that over black to white."""
    band = None
    for frame in frames:
        if frame.format.name.startswith(("gray16", "gray14")):
            values = frame.to_ndarray(format="gray16le").astype(np.float32)
            own = np.quantile(values, [0.001, 0.999])
            band = own if band is None else band + 0.05 * (own - band)
            frame = av.VideoFrame.from_ndarray(np.interp(values, band, [0, 255]).astype(np.uint8), "gray")
        yield frame


@contextmanager
def opened(path: Path, **options: str) -> Iterator[InputContainer]:
    try:
        with av.open(str(path.absolute()), options=SAFE_OPTIONS | options) as container:
            if not container.streams.video:
                raise DamagedError(f"{path}: the file has no video track; give a video")
            decoder = container.streams.video[0].codec_context
            limits.PICTURE_PIXELS.check(decoder.width * decoder.height if decoder else 0, path)
            yield container
    except av.FFmpegError as error:
        raise DamagedError(f"{path}: cannot be read as video ({error.strerror}); copy or export it again") from error
