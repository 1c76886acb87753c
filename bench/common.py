"""Where the recordings and the stock pipeline are, and how commands are timed."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

from halfseen.reports.tables import markdown

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("BENCH_SHARED", ROOT.parent / "shared"))
OUT = Path(os.environ.get("BENCH_OUT", ROOT / "bench" / "out"))
DATA, STATION = SHARED / "data", SHARED / "data" / "station"
HALFSEEN = Path(sys.executable).with_name("halfseen")
SEEDS = (0, 1, 2)


def timed(*command, cwd=None, **environment) -> tuple[float, float]:
    """The seconds and peak gigabytes of a whole process."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, env=os.environ | environment, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def show(rows) -> None:
    print(markdown(pd.DataFrame(rows)), end="\n\n", flush=True)


def spread(fractions) -> str:
    percent = 100 * pd.Series(fractions)
    return f"{percent.mean():.1f} ({', '.join(f'{value:.1f}' for value in percent)})"
