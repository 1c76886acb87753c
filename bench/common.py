"""Where the recordings and the stock pipeline are, and how commands are timed."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from halfseen.pages.tables import markdown

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("BENCH_SHARED", ROOT.parent / "shared"))
OUT = Path(os.environ.get("BENCH_OUT", ROOT / "bench" / "out"))
DATA, STATION = SHARED / "data", SHARED / "data" / "station"
HALFSEEN = Path(sys.executable).with_name("halfseen")
SEEDS = (0, 1, 2)
# A child's peak starts at its parent's size, so this small process stands between.
METER = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=2)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""


def timed(*command, cwd=None, **environment) -> tuple[float, float]:
    """The seconds and peak gigabytes of a whole process."""
    started = time.perf_counter()
    peak_kb = subprocess.check_output([sys.executable, "-ISc", METER, *command], cwd=cwd, env=os.environ | environment)
    return time.perf_counter() - started, int(peak_kb) / 1e6


def timed_afresh(*arguments, before=(), **environment) -> tuple[float, float]:
    """A halfseen command with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        return timed(*before, HALFSEEN, *arguments, HALFSEEN_CACHE=cache, **environment)


def test_videos() -> list[Path]:
    return [STATION / "videos" / f"{name}.mp4" for name in pd.read_csv(STATION / "test.csv").video.unique()]


def show(rows) -> None:
    print(markdown(pd.DataFrame(rows)), end="\n\n", flush=True)


def spread(fractions) -> str:
    percent = 100 * pd.Series(fractions)
    return f"{percent.mean():.1f} ({', '.join(f'{value:.1f}' for value in percent)})"
