"""Runs the stock pipeline. It needs $ACTIONFORMER, the authors' checkout, and $MEDIAPIPE_PYTHON, a Python with
mediapipe 0.10.21 and av."""

import os
import subprocess
import sys
from pathlib import Path

import torch
from common import OUT, SHARED, timed

TO_GPU = {  # the scripts are written for a processor
    ".to(dtype).eval()": ".to(dtype).eval().cuda()",
    ".permute(0, 3, 1, 2).to(dtype)": ".permute(0, 3, 1, 2).to(dtype).cuda()",
    "for t in tokens]).numpy()": "for t in tokens]).cpu().numpy()",
    '**config["model"])': '**config["model"]).cuda()',
}


def extract(stream: str, videos: list[Path], output: Path) -> tuple[float, float]:
    python = os.environ["MEDIAPIPE_PYTHON"] if stream == "pose" else sys.executable
    return timed(python, _script("extract.py"), stream, output, *videos)


def fit(folder: Path, *features: Path) -> tuple[float, float]:
    """Trains on the first folder of features, and leaves NAME.csv beside each folder NAME."""
    command = _script("actionformer.py"), "fit", folder, "concat", "400", *features
    return timed(sys.executable, *command, cwd=features[0].parent)


def clock(steps: int) -> tuple[float, float]:
    """The seconds of the authors' bare training step and of their inference, each the best of four."""
    said = subprocess.check_output([sys.executable, _script("actionformer.py"), "time", str(steps)])
    return tuple(map(float, said.split()))


def _script(name: str) -> Path:
    if not torch.cuda.is_available():
        return SHARED / "baseline" / name
    text = (SHARED / "baseline" / name).read_text()
    for old, new in TO_GPU.items():
        text = text.replace(old, new)
    (OUT / name).write_text(text)
    return OUT / name
