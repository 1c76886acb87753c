"""The video that a label file links to."""

from pathlib import Path
from typing import NamedTuple


class Linked(NamedTuple):
    path: Path
    duration_s: float = 0.0
    fps: float = 0.0
    player_offset_s: float = 0.0  # what other tools' players add to our times

    @classmethod
    def of(cls, path: Path) -> "Linked":
        """What can be known of the video at `path`, which need not be there."""
        from halfseen.formats.video import probe  # PyAV is slow to import

        if not path.is_file():
            return cls(path)
        video = probe(path)
        return cls(path.absolute(), video.duration_s, video.fps, video.player_offset_s)
