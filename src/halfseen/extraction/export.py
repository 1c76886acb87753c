"""`extract`: fill the cache, and write poses and features out for other tools."""

from contextlib import nullcontext
from urllib.parse import quote

import pandas as pd

from halfseen.core.errors import Problems
from halfseen.core.region import RegionText, ZoneText
from halfseen.extraction import bundle
from halfseen.extraction.backbones import DEFAULT
from halfseen.extraction.inputs import Inputs
from halfseen.extraction.recordings import Needs, recordings
from halfseen.extraction.streams.base import Options
from halfseen.formats.discovery import Place, Places
from halfseen.formats.features import EXTRACTOR_SUFFIX, write_features
from halfseen.formats.outputs import Output
from halfseen.formats.poses import write_poses
from halfseen.hardware import Hardware, device_named

POSES = "poses/{}.npz"
FEATURES = "features/{}.npy"
EXTRACTOR = "features/{}" + EXTRACTOR_SUFFIX


def extract(
    videos: Places,
    output: Place | None = None,
    *,
    region: RegionText | None = None,
    zone: ZoneText | None = None,
    backbone: str | None = None,
    fps: float | None = None,
    device: str = "auto",
    ray: str | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Make the tracks and streams of videos, and keep them in the cache.

    Args:
        videos: Videos, or folders of them.
        output: A folder in which to write `poses/` and `features/` too. A zone's features go in `features/ZONE/`.
        region: LEFT,TOP,WIDTH,HEIGHT in pixels, to look only there.
        zone: Named regions: NAME=L,T,W,H, a list of such, or a dict.
        backbone: The image model, as a name on Hugging Face or a folder.
        fps: The rate of folders of frames.
        device: auto, cpu or cuda.
        ray: The address of a Ray cluster to spread the work over.
        overwrite: Replace files in `output` that `extract` did not write, or that were changed since.

    Returns:
        Each video's length, the most people in sight at once, and the share of its steps in which somebody is found.
    """
    problems = Problems()
    hardware = Hardware(device_named(device), ray)
    sources = Inputs(videos, region=region, zone=zone, fps=fps).sources(problems, options=Options(backbone or DEFAULT))
    problems.raise_any()
    target = None
    if output is not None:
        stems = [_stem(one.given.name, own.name) for one in sources for own in one.zones if own.name]
        stems = stems or [one.given.name for one in sources]
        names = [file.format(stem) for stem in stems for file in (FEATURES, EXTRACTOR)]
        names += [POSES.format(one.given.name) for one in sources]
        target = Output.folder(output, "extract", overwrite, [one.files for one in sources], names=names, adds=True)
    rows = []
    with target.writing() if target else nullcontext() as draft:
        for recording in recordings(sources, Needs(sources[0].specs, people=True), hardware):
            assert recording.poses
            if draft:
                for track in recording.tracks(per_person=False):
                    path = draft / FEATURES.format(_stem(recording.name, track.name))
                    write_features(bundle.joined(track.streams), path)
                write_poses(recording.poses, draft / POSES.format(recording.name))
            seen = recording.poses.presence() > 0
            rows.append((recording.name, recording.duration_s, seen.sum(1).max(), seen.any(1).mean()))
    return pd.DataFrame(rows, columns=["video", "seconds", "people", "somebody_found"]).round(3)


def _stem(recording: str, zone: str) -> str:
    return f"{quote(zone, safe=' ').replace('.', '%2E')}/{recording}" if zone else recording
