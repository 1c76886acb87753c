"""`extract`: fill the cache, and write poses and features out for other tools."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from halfseen.core.errors import Problems
from halfseen.formats import arrays
from halfseen.perceive.inputs import Inputs, Place, Places
from halfseen.perceive.recordings import recordings


def extract(
    videos: Places, output: Place | None = None, *, region: str | Sequence[float] | None = None
) -> pd.DataFrame:
    """Returns each video's length, how many people it has, and the share of its steps in which somebody is found."""
    problems = Problems()
    sources = Inputs(videos, region=region).sources(problems)
    problems.raise_any()
    rows = []
    for recording in recordings(sources, ("rgb", "pose")):
        assert recording.poses and recording.features
        if output is not None:
            arrays.write_poses(recording.poses, Path(output, "poses", f"{recording.name}.npz"))
            arrays.write_features(recording.features, Path(output, "features", f"{recording.name}.npy"))
        seen = recording.poses.confidence.max(2) > 0
        rows.append((recording.name, recording.duration_s, seen.any(0).sum(), seen.any(1).mean()))
    return pd.DataFrame(rows, columns=["video", "seconds", "people", "somebody_found"]).round(3)
