"""Videos that we make."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from halfseen.core.atomic import written_whole
from halfseen.core.errors import DamagedError
from halfseen.formats.video.decoding import opened


def write_video(path: Path, pictures: Iterable[np.ndarray], fps: int, purpose: str = "") -> None:
    """RGB pictures as H.264, less an odd last row or column."""
    with written_whole(path) as draft, av.open(str(draft), "w", options={"movflags": "faststart"}) as container:
        container.metadata["comment"] = f"halfseen {purpose}"
        stream = container.add_stream("libx264", fps, {"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        for index, picture in enumerate(pictures):
            if not index:
                encoder.height, encoder.width = (size // 2 * 2 for size in picture.shape[:2])
            even = np.ascontiguousarray(picture[: encoder.height, : encoder.width])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
        container.mux(stream.encode())


def is_ours(path: Path, purpose: str) -> bool:
    with suppress(DamagedError), opened(path) as container:
        return container.metadata.get("comment") == f"halfseen {purpose}"
    return False
