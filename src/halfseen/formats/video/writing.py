"""Videos that we make."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError
from halfseen.formats.video.packets import NO_DECODING, opened

DRAWN = "Drawn by halfseen"


def write_video(path: Path, pictures: Iterable[np.ndarray], fps: int, *, drawn: bool = False) -> None:
    """Write RGB `pictures` to `path` as H.264 at `fps` frames a second, less an odd last row or column.

    `drawn` marks it as a copy of a recording, so that a search of its folder passes over it.
    """
    with written_whole(path) as draft, av.open(str(draft), "w", options={"movflags": "faststart"}) as container:
        if drawn:
            container.metadata["description"] = DRAWN
        stream = container.add_stream("libx264", fps, {"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        for index, picture in enumerate(pictures):
            if not index:
                encoder.height, encoder.width = (size // 2 * 2 for size in picture.shape[:2])
            even = np.ascontiguousarray(picture[: encoder.height, : encoder.width])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
        container.mux(stream.encode())


def is_drawn(path: Path) -> bool:
    """Whether the video at `path` is a copy that we drew. The first release marked those by their comment alone."""
    with suppress(InputError), opened(path, **NO_DECODING) as container:
        tags = {name.lower(): value for name, value in container.metadata.items()}  # Matroska's are in capitals
        return tags.get("description") == DRAWN or tags.get("comment") == "halfseen rendered"
    return False
