"""Video files, as a player shows them: upright, with square pixels, timed by presentation timestamps."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError
from halfseen.core.timeline import Timeline

MISSING_END_S = 1.0  # a file that is this much shorter than its header says was cut off


@dataclass(frozen=True)
class Video:
    path: Path
    duration_s: float
    fps: float
    width: int
    height: int
    quarter_turns: int  # anticlockwise, from stored to shown
    first_frame_s: float  # on the file's own clock

    def pictures(self, timeline: Timeline, steps: range, scale: float = 1) -> Iterator[np.ndarray]:
        """The RGB frame nearest to each step, at `scale` times the shown size. Other frames are never converted."""
        width, height = max(2, round(self.width * scale)), max(2, round(self.height * scale))
        if self.quarter_turns % 2:
            width, height = height, width
        converter = VideoReformatter()
        for frame in self._nearest_frames(timeline, steps):
            picture = converter.reformat(frame, width, height, "rgb24", interpolation="AREA").to_ndarray()
            yield np.ascontiguousarray(np.rot90(picture, self.quarter_turns))

    def _nearest_frames(self, timeline: Timeline, steps: range) -> Iterator[av.VideoFrame]:
        frames = self._timed_frames()
        (shown_s, shown), upcoming = next(frames), next(frames, None)
        for step in steps:
            while upcoming and (shown_s + upcoming[0]) / 2 < timeline.to_seconds(step) - 1e-3:
                (shown_s, shown), upcoming = upcoming, next(frames, None)
            yield shown

    def _timed_frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        with _opened(self.path) as container:
            container.streams.video[0].thread_type = "AUTO"
            for index, frame in enumerate(container.decode(video=0)):
                yield (index / self.fps if frame.pts is None else frame.time - self.first_frame_s), frame


def probe(path: Path) -> Video:
    """Decode one frame and walk the packets of the rest, since headers round, omit or overstate the duration."""
    with _opened(path) as container:
        stream = container.streams.video[0]
        first = next(container.decode(stream), None)
        if first is None or stream.time_base is None:
            raise InputError(f"{path}: the video has no frames; export it again")
        tick_s, first_s = float(stream.time_base), first.time or 0.0
        stated_s, fps = (stream.duration or 0) * tick_s, float(stream.average_rate or stream.guessed_rate or 25)
        width, height = round(first.width * (stream.sample_aspect_ratio or 1)), first.height
        turns = round(first.rotation / 90) % 4
    with _opened(path) as container:
        packets = [(p.pts, p.duration) for p in container.demux(video=0) if p.size and not p.is_discard]
    ends_s = [pts * tick_s + ((ticks or 0) * tick_s or 1 / fps) for pts, ticks in packets if pts is not None]
    duration_s = max(ends_s) - first_s if len(ends_s) == len(packets) else len(packets) / fps
    if duration_s < stated_s - first_s - MISSING_END_S:
        raise InputError(f"{path}: the video stops at {duration_s:.1f} s of {stated_s:.1f} s; copy it again")
    if turns % 2:
        width, height = height, width
    return Video(path, duration_s, len(packets) / duration_s, width, height, turns, first_s)


def write_video(path: Path, pictures: Iterable[np.ndarray], fps: int) -> None:
    """RGB pictures as H.264."""
    with written_whole(path) as draft, av.open(str(draft), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        for index, picture in enumerate(pictures):
            if not index:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        # An absolute path is never taken for a URL, and the whitelist stops a playlist from naming one.
        with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video:
                raise InputError(f"{path}: the file has no video track; give a video")
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot be read as video ({error.strerror}); copy or export it again") from error
