"""`extract`: fill the cache, and write poses and features out for other tools."""

from collections.abc import Sequence
from contextlib import nullcontext

import pandas as pd

from halfseen.core.errors import Problems
from halfseen.formats.features import EXTRACTOR_SUFFIX, write_features
from halfseen.formats.finding import Place, Places
from halfseen.formats.outputs import Output
from halfseen.formats.poses import write_poses
from halfseen.hardware import Hardware, device_named
from halfseen.perceive.inputs import Inputs
from halfseen.perceive.recordings import recordings

POSES = "poses/{}.npz"
FEATURES = "features/{}.npy"
EXTRACTOR = "features/{}" + EXTRACTOR_SUFFIX


def extract(
    videos: Places,
    output: Place | None = None,
    *,
    region: str | Sequence[float] | None = None,
    fps: float | None = None,
    device: str = "auto",
    ray: str | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Returns each video's length, how many people it has, and the share of its steps in which somebody is found.

    `overwrite` replaces files in `output` that `extract` did not write, or that were changed since.
    """
    problems, hardware = Problems(), Hardware(device_named(device), ray)
    sources = Inputs(videos, region=region, fps=fps).sources(problems)
    problems.raise_any()
    target = None
    if output is not None:
        names = [file.format(source.given.name) for source in sources for file in (POSES, FEATURES, EXTRACTOR)]
        target = Output.folder(output, "extract", overwrite, [one.files for one in sources], names=names, adds=True)
    rows = []
    with target.writing() if target else nullcontext() as draft:
        for recording in recordings(sources, ("rgb", "pose"), hardware=hardware):
            assert recording.poses and recording.features
            if draft:
                write_features(recording.features, draft / FEATURES.format(recording.name))
                write_poses(recording.poses, draft / POSES.format(recording.name))
            seen = recording.poses.presence() > 0
            rows.append((recording.name, recording.duration_s, seen.any(0).sum(), seen.any(1).mean()))
    return pd.DataFrame(rows, columns=["video", "seconds", "people", "somebody_found"]).round(3)
