"""What a GPU and more cores bring."""

import os

import footage
import torch
from accuracy import model_folder
from common import OUT, SEEDS, STATION, show, spread, timed_afresh

import halfseen as hs
from halfseen.formats.video import probe
from halfseen.hardware import CORES

LAPS = 4


def devices() -> None:
    """Models from each device, on each. Every device makes its own features."""
    if not torch.cuda.is_available():
        return print("There is no GPU.\n")
    rows, test = [], STATION / "test.csv"
    for learned, run in (("cpu", "cpu"), ("cpu", "cuda"), ("cuda", "cuda"), ("cuda", "cpu")):
        os.environ["HALFSEEN_CACHE"] = str(OUT / f"cache-{learned}")
        models = [hs.load(model_folder(STATION, seed, device=learned), device=run) for seed in SEEDS]
        os.environ["HALFSEEN_CACHE"] = str(OUT / f"cache-{run}")
        scores = {
            part: spread([hs.score(test, x.predict(STATION / part, only=test, all=True))["mean_mAP"] for x in models])
            for part in ("videos", "occluded")
        }
        rows.append({"Trained on": learned, "Run on": run, **scores})
    return show(rows)


def cores() -> None:
    films = [footage.looped(film, LAPS, OUT / "looped" / film.name) for film in sorted((STATION / "videos").iterdir())]
    length_s, rows, own = sum(probe(film).duration_s for film in films), [], sorted(os.sched_getaffinity(0))
    for count in sorted({max(2, CORES // 4), CORES}):
        pinned = "taskset", "-c", ",".join(map(str, own[:count]))
        for device in ("cpu", "cuda")[: 1 + torch.cuda.is_available()]:
            seconds, _ = timed_afresh("extract", *films, "--device", device, before=pinned)
            rows.append({"Cores": count, "Device": device, "Times real time": f"{length_s / seconds:.0f}"})
    show(rows)
