"""Pictures of footage with labels and skeletons drawn on."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Unpack

import cv2
import numpy as np
import pandas as pd
from matplotlib import colors, font_manager
from PIL import Image, ImageDraw, ImageFont

from halfseen.core.errors import InputError, Problems
from halfseen.core.region import Region
from halfseen.core.segments import SpanIndex
from halfseen.core.streams import Poses
from halfseen.core.timeline import Timeline
from halfseen.extraction.inputs import InputOptions, Inputs
from halfseen.extraction.recordings import recordings
from halfseen.formats.discovery import Place, Places
from halfseen.formats.labels import TableSource
from halfseen.formats.outputs import Output, files_of
from halfseen.formats.video import Video, write_video
from halfseen.pages.footage import flattened
from halfseen.pages.plots import COLOURS
from halfseen.pages.regions import as_predicted, blacked_out, regions_of
from halfseen.progress import tracked
from halfseen.scoring.detection import with_points_widened

LONGEST_SIDE_PX = 1280
THUMBNAIL_PX = 200


def render(
    found: TableSource, videos: Places, output: Place, *, overwrite: bool = False, **inputs: Unpack[InputOptions]
) -> list[Path]:
    """Write videos with their labels and skeletons drawn on, and black outside the region.

    Args:
        found: Results or labels. Only the videos that it names are drawn.
        videos: Videos, or folders of them.
        output: An .mp4 for one video, or a folder.
        overwrite: Replace videos that were not drawn this way, or that were changed since.
        inputs: Other streams and how to read them: see `InputOptions`.

    Returns:
        The videos that were written.
    """
    problems = Problems()
    given = as_predicted(Inputs(videos, **inputs), found)
    labels = given.labels(found, problems)
    sources = given.sources(problems, labels if labels.videos else None)
    problems.raise_any()
    with_video = {source.given.name: source for source in sources if source.video}
    target = render_output(output, [*with_video], overwrite, [found, files_of(given)])
    rows = labels.actions.drop_duplicates("video").assign(start=0, end=np.inf) if labels.is_clips else labels.actions
    with target.writing() as draft:
        for recording in recordings([*with_video.values()]):
            source = with_video[recording.name]
            video = source.video
            assert video
            own = with_points_widened(rows[rows.video == recording.name])
            pictures = _drawn(video, regions_of(source), recording.poses, own, sorted(set(rows.label)))
            pictures = tracked(f"Drawing {recording.name}", pictures, len(video.steps(video.playback)))
            path = draft / f"{recording.name}.mp4" if target.is_folder else draft
            write_video(path, pictures, round(video.playback.rate_hz), drawn=True)
    return [target.path / f"{name}.mp4" if target.is_folder else target.path for name in with_video]


def render_output(place: Place, names: list[str], overwrite: bool, inputs: Iterable[object]) -> Output:
    """The file or folder at `place` for the videos called `names`, as `Output.file` takes it."""
    is_file = Path(place).suffix.lower() == ".mp4"
    if not names or (is_file and len(names) > 1):
        raise InputError(f"{place}: there are {len(names)} videos to draw on; give one, or name a folder for several")
    if is_file:
        return Output.file(place, "render", overwrite, inputs)
    return Output.folder(place, "render", overwrite, inputs, names=[f"{name}.mp4" for name in names], adds=True)


def thumbnail(video: Video | None, regions: Sequence[Region], poses: Poses | None) -> bytes:
    """A JPEG of the middle frame's `regions` or, without a `video`, of its skeleton in `poses`."""
    picture = np.full((THUMBNAIL_PX * 3 // 4, THUMBNAIL_PX, 3), 32, np.uint8)
    if video:
        middle = Timeline(2 / video.duration_s)
        pictures = video.pictures(middle, range(1, 2), THUMBNAIL_PX / max(video.width, video.height))
        picture = next(blacked_out(pictures, video, regions))
    elif poses:
        points, seen, _ = flattened(poses, None)
        _draw_skeletons(picture, points[len(points) // 2], seen[len(points) // 2], poses.skeleton.drawn_bones)
    return bytes(cv2.imencode(".jpg", picture[..., ::-1])[1])


def _drawn(
    video: Video, regions: Sequence[Region], poses: Poses | None, rows: pd.DataFrame, classes: list[str]
) -> Iterator[np.ndarray]:
    timeline = video.playback
    scale = min(1, LONGEST_SIDE_PX / max(video.width, video.height))
    steps = video.steps(timeline)
    index = SpanIndex(rows[["start", "end"]].to_numpy(float))
    labels = rows.label.to_numpy()
    ends_s = rows.end.to_numpy()
    flat = poses and poses.keypoints.shape[-1] == 2 and flattened(poses, video)
    for step, picture in zip(steps, blacked_out(video.pictures(timeline, steps, scale), video, regions), strict=True):
        time_s = timeline.to_seconds(step)
        top = 8
        if poses and flat:
            frame = min(round(poses.timeline.to_steps(time_s)), len(flat[0]) - 1)
            _draw_skeletons(picture, flat[0][frame], flat[1][frame], poses.skeleton.drawn_bones)
        for row in index.near(time_s, time_s):
            if time_s <= ends_s[row]:
                tag = _tag(labels[row], classes.index(labels[row]), max(12, len(picture) // 18))
                window = picture[top : top + len(tag), 8 : 8 + tag.shape[1]]
                window[:] = tag[: len(window), : window.shape[1]]
                top = top + len(tag) + 4
        yield picture


def _draw_skeletons(picture: np.ndarray, points: np.ndarray, seen: np.ndarray, bones: np.ndarray) -> None:
    pixels = np.rint(points.clip(-1, 2) * picture.shape[1::-1]).astype(np.int32)
    for person, (own, drawn) in enumerate(zip(pixels, seen, strict=True)):
        colour = [255 * part for part in colors.to_rgb(COLOURS[(person + 4) % len(COLOURS)])]
        cv2.polylines(
            picture, list(own[bones[drawn[bones].all(1)]]), False, colour, max(2, len(picture) // 240), cv2.LINE_AA
        )


@cache
def _tag(label: str, number: int, size_px: int) -> np.ndarray:
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), size_px)
    text = " ".join(label.split())[:80]
    tag = Image.new("RGB", (round(font.getlength(text)) + 2 * size_px, size_px * 3 // 2), "#202020")
    ImageDraw.Draw(tag).rectangle((0, 0, size_px // 2, tag.height), COLOURS[number % len(COLOURS)])
    ImageDraw.Draw(tag).text((size_px, tag.height / 2), text, "white", font, "lm")
    return np.asarray(tag)
