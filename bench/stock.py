"""Runs the stock pipeline. It needs $ACTIONFORMER, the authors' checkout, and $MEDIAPIPE_PYTHON, a Python with
mediapipe 0.10.21 and av."""

import os
import subprocess
import sys
from pathlib import Path

from common import SHARED, timed

SCRIPTS = SHARED / "baseline"


def extract(stream: str, videos: list[Path], output: Path) -> tuple[float, float]:
    python = os.environ["MEDIAPIPE_PYTHON"] if stream == "pose" else sys.executable
    return timed(python, SCRIPTS / "extract.py", stream, output, *videos)


def fit(folder: Path, *features: Path) -> tuple[float, float]:
    """Trains on the first folder of features, and leaves NAME.csv beside each folder NAME."""
    command = SCRIPTS / "actionformer.py", "fit", folder, "concat", "400", *features
    return timed(sys.executable, *command, cwd=features[0].parent)


def clock(steps: int) -> tuple[float, float]:
    """The seconds of the authors' bare training step and of their inference, each the best of four."""
    update_s, inference_s = subprocess.check_output(
        [sys.executable, SCRIPTS / "actionformer.py", "time", str(steps)]
    ).split()
    return float(update_s), float(inference_s)
