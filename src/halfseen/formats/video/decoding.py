"""Video files, as a player shows them: upright, with square pixels, timed by presentation timestamps."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from halfseen.core.errors import DamagedError, warn
from halfseen.core.timeline import Timeline
from halfseen.formats.reading import numbered_pictures
from halfseen.formats.video.packets import decoded, is_bare, opened, video_packets
from halfseen.formats.video.showing import Orientation, with_contrast

TIE_S = 1e-3  # a step this near to halfway between two frames takes the earlier
MOST_PLAYBACK_FPS = 30
MOST_LOST = 0.25  # the share of a video's frames that may be too damaged to decode


@dataclass(frozen=True)
class Video:
    path: Path
    times_s: np.ndarray = field(repr=False, compare=False)  # of each frame, and then of the end
    width: int
    height: int
    orientation: Orientation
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
        width, height = self.orientation.turned(max(2, round(self.width * scale)), max(2, round(self.height * scale)))
        converter = VideoReformatter()
        for frame in with_contrast(self._nearest_frames(timeline, steps, threads)):
            picture = converter.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=threads)
            yield self.orientation.shown(picture.to_ndarray())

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
        starts_s = self.times_s[:-1]
        with opened(self.path) as container:
            stream = container.streams.video[0]
            tick_s = float(stream.time_base or 0)
            decoder = stream.codec_context
            decoder.thread_type = "AUTO"
            decoder.thread_count = threads
            by_count = is_bare(container)
            indices = count()
            damage = _Damage(self)
            time_s = 0.0
            for packet in video_packets(container):
                if self.may_skip and packet.pts is not None:
                    due_s = packet.pts * tick_s - self.first_frame_s
                    wanted = is_wanted[starts_s.searchsorted(due_s - 1e-6)]
                    decoder.skip_frame = "DEFAULT" if wanted else "NONREF"
                frames = decoded(packet)
                if frames is None or any(frame.is_corrupt for frame in frames):
                    damage.note(time_s, is_lost=frames is None)
                for frame, index in zip(frames or [], indices, strict=False):
                    time_s = index / self.fps if by_count or frame.time is None else frame.time - self.first_frame_s
                    yield time_s, frame


@dataclass
class _Damage:
    """What one pass through a video could not decode. The user hears of it once."""

    video: Video
    lost: int = 0
    is_told: bool = False

    def note(self, time_s: float, is_lost: bool) -> None:
        path = self.video.path
        self.lost += is_lost
        if self.lost > max(MOST_LOST * self.video.frames, 1):
            raise DamagedError(f"{path}: over {MOST_LOST:.0%} of its frames cannot be decoded; copy it again")
        if not self.is_told:
            self.is_told = True
            warn(f"{path}: the video is damaged, first near {time_s:.1f} s. A lost frame's neighbour stands in for it.")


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
