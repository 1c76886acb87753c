"""One film, as other cameras would have saved it."""

from fractions import Fraction

import av
import numpy as np

from halfseen.core.timeline import Timeline
from halfseen.formats.video import probe

QUICK = {"libx264": {"preset": "ultrafast", "crf": "18"}}
QUICK["libx265"] = QUICK["libx264"] | {"x265-params": "log-level=0"}
ENCODINGS = {
    "23.976 fps": {"fps": 24000 / 1001},
    "5 fps": {"fps": 5},
    "variable rate": {"variable": True},
    "late clock": {"first_s": 3600},
    "half size": {"scale": 0.5},
    "twice the size, 10-bit HEVC": {"scale": 2, "codec": "libx265", "pixels": "yuv420p10le"},
    "rotated": {"turns": 1},
    "narrow pixels": {"squeeze": 2},
    "grey": {"pixels": "gray"},
}


def reencode(
    source,
    path,
    fps=15,
    variable=False,
    first_s=0,
    scale=1,
    turns=0,
    squeeze=1,
    codec="libx264",
    pixels="yuv420p",
    seconds=None,
):
    video, timeline, rng = probe(source), Timeline(fps), np.random.default_rng(0)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, round(fps), {"g": "15"} | QUICK.get(codec, {}), pix_fmt=pixels)
        encoder = stream.codec_context
        encoder.time_base, encoder.sample_aspect_ratio = Fraction(1, 1000), Fraction(squeeze)
        if turns:
            stream.set_display_rotation(90 * turns)
        steps = range(timeline.count(seconds or video.duration_s))
        for step, picture in enumerate(video.pictures(timeline, steps, scale)):
            picture = np.ascontiguousarray(np.rot90(picture[:, ::squeeze], -turns))
            if not step:
                encoder.height, encoder.width = picture.shape[:2]
            if variable and len(steps) / 2 > step > 0 and rng.random() < 0.5:
                continue
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = round(1000 * (timeline.to_seconds(step) + first_s)), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
