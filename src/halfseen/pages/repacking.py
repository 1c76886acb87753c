"""A video's coded pictures in a file of their own, which is as quick as copying it."""

from collections.abc import Iterator
from pathlib import Path

import av

from halfseen.core.atomic import written_whole
from halfseen.formats.video import Video
from halfseen.formats.video.packets import opened
from halfseen.formats.video.writing import DRAWN
from halfseen.progress import tracked

# H.264's kinds of unit, by table 7-1 of the standard. In the others, cameras write the place, time and serial number.
SLICE = 1
FRESH_START = 5
SEQUENCE_PARAMETERS = 7
PICTURE_PARAMETERS = 8
PICTURE_UNITS = {SLICE, FRESH_START, SEQUENCE_PARAMETERS, PICTURE_PARAMETERS}


class _NeedsEncodingError(Exception):
    pass


def repack(video: Video, path: Path) -> bool:
    """Write the pictures of `video`, and nothing else of its file, to `path`. Returns whether that could be done."""
    if not video.plays_in_browser:
        return False
    try:
        with opened(video.path) as source, written_whole(path) as draft:
            _copy_pictures(source, draft, video)
    except _NeedsEncodingError:
        return False
    return True


def _copy_pictures(source: av.container.InputContainer, path: Path, video: Video) -> None:
    stream = source.streams.video[0]
    header = stream.codec_context.extradata or b""
    if stream.codec_context.name != "h264" or len(header) < 5 or header[0] != 1:
        raise _NeedsEncodingError
    length_bytes = (header[4] & 3) + 1
    packets = (packet for packet in source.demux(stream) if packet.size)
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        container.metadata["description"] = DRAWN
        copy = container.add_stream_from_template(stream)
        for packet in tracked(f"Copying {video.path.name} for the browser", packets, video.frames):
            bare = _bare(packet, length_bytes)
            bare.stream = copy
            try:
                container.mux(bare)
            except av.error.ArgumentError as error:  # its times are out of order
                raise _NeedsEncodingError from error


def _bare(packet: av.Packet, length_bytes: int) -> av.Packet:
    units = [unit for unit in _units(bytes(packet), length_bytes) if _kind(unit) in PICTURE_UNITS]
    # A trimmed video hides frames that it still holds. And a browser can seek to other key frames than fresh starts
    # only with the help of a unit that is left out here.
    if packet.is_discard or not units or (packet.is_keyframe and FRESH_START not in map(_kind, units)):
        raise _NeedsEncodingError
    bare = av.Packet(b"".join(len(unit).to_bytes(length_bytes) + unit for unit in units))
    bare.pts = packet.pts
    bare.dts = packet.dts
    bare.duration = packet.duration
    bare.time_base = packet.time_base
    bare.is_keyframe = packet.is_keyframe
    return bare


def _units(data: bytes, length_bytes: int) -> Iterator[bytes]:
    """In an MP4, each unit follows its length."""
    end = 0
    while end < len(data):
        start = end + length_bytes
        end = start + int.from_bytes(data[end:start])
        if not start < end <= len(data):
            raise _NeedsEncodingError  # it is damaged
        yield data[start:end]


def _kind(unit: bytes) -> int:
    return unit[0] & 0b11111
