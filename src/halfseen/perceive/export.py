"""`extract`: fill the cache, and write poses and features out for other tools."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from halfseen.core.errors import InputError, Problems
from halfseen.formats.features import EXTRACTOR_SUFFIX, write_features
from halfseen.formats.finding import Place, Places
from halfseen.formats.poses import write_poses
from halfseen.hardware import Hardware, device_named
from halfseen.perceive.inputs import Inputs
from halfseen.perceive.recordings import recordings


def extract(
    videos: Places,
    output: Place | None = None,
    *,
    region: str | Sequence[float] | None = None,
    fps: float | None = None,
    device: str = "auto",
    ray: str | None = None,
) -> pd.DataFrame:
    """Returns each video's length, how many people it has, and the share of its steps in which somebody is found."""
    problems, hardware = Problems(), Hardware(device_named(device), ray)
    sources = Inputs(videos, region=region, fps=fps).sources(problems)
    problems.raise_any()
    for source in sources if output is not None else ():
        paths = _paths(Path(output or ""), source.given.name)
        if any(path.exists() for path in paths) and not paths[1].with_suffix(EXTRACTOR_SUFFIX).exists():
            taken = next(path for path in paths if path.exists())
            raise InputError(f"{taken}: `extract` did not make this, and it would be lost; choose a new folder")
    rows = []
    for recording in recordings(sources, ("rgb", "pose"), hardware=hardware):
        assert recording.poses and recording.features
        if output is not None:
            pose_path, features_path = _paths(Path(output), recording.name)
            write_features(recording.features, features_path)
            write_poses(recording.poses, pose_path)
        seen = recording.poses.presence() > 0
        rows.append((recording.name, recording.duration_s, seen.any(0).sum(), seen.any(1).mean()))
    return pd.DataFrame(rows, columns=["video", "seconds", "people", "somebody_found"]).round(3)


def _paths(folder: Path, name: str) -> tuple[Path, Path]:
    return folder / "poses" / f"{name}.npz", folder / "features" / f"{name}.npy"
