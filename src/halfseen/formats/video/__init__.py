"""Video files and folders of frames."""

from halfseen.formats.video.decoding import FrameFolder, Video, picture_file
from halfseen.formats.video.probing import is_video, probe
from halfseen.formats.video.writing import is_drawn, write_video

__all__ = ["FrameFolder", "Video", "is_drawn", "is_video", "picture_file", "probe", "write_video"]
