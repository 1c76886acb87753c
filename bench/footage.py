"""Long films in full HD, made from the `station` test films."""

from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np
from common import OUT, test_videos

from halfseen.core.atomic import written_whole
from halfseen.core.timeline import Timeline
from halfseen.formats.video import probe

FPS, WIDTH, HEIGHT, BITS_PER_S = 30, 1920, 1080, 8_000_000
NOISE_LEVELS = 3  # as a sensor adds; without it, repeated frames would cost nothing to decode


def full_hd(minutes: int) -> Path:
    return looped(_minute(), minutes, OUT / "footage" / f"{minutes}min.mp4")


def looped(source: Path, laps: int, path: Path) -> Path:
    if not path.exists():
        lap_s = probe(source).duration_s
        with written_whole(path) as draft, av.open(draft, "w") as out:
            for lap in range(laps):
                with av.open(source) as film:
                    stream = out.streams.video[0] if lap else out.add_stream_from_template(film.streams.video[0])
                    for packet in (one for one in film.demux() if one.size):
                        ticks = round(lap_s * lap / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + ticks, packet.dts + ticks, stream
                        out.mux(packet)
    return path


def _minute() -> Path:
    if (path := OUT / "footage" / "minute.mp4").exists():
        return path
    videos = map(probe, test_videos())
    pictures = chain.from_iterable(one.pictures(Timeline(FPS), range(int(FPS * one.duration_s))) for one in videos)
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 2 * NOISE_LEVELS + 1, (2 * HEIGHT, WIDTH, 3), np.uint8)
    with written_whole(path) as draft, av.open(draft, "w") as out:
        stream = out.add_stream("libx264", FPS, {"preset": "veryfast"}, width=WIDTH, height=HEIGHT, bit_rate=BITS_PER_S)
        for _, picture in zip(range(60 * FPS), pictures, strict=False):
            wide = cv2.resize(cv2.copyMakeBorder(picture, 0, 0, 107, 107, cv2.BORDER_REPLICATE), (WIDTH, HEIGHT))
            noisy = cv2.add(wide, noise[rng.integers(HEIGHT) :][:HEIGHT])
            out.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24")))
        out.mux(stream.encode())
    return path
