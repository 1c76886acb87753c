"""Other encodings of one film, kills at random moments, damaged files, and input past the limits."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from itertools import count, cycle, islice

import av
import numpy as np
import pandas as pd
from accuracy import trained
from common import HALFSEEN, METER, OUT, ROOT, STATION, show

import halfseen as hs

sys.path.append(str(ROOT / "tests"))
import fuzzing
from reencoding import ENCODINGS, reencode

FUZZ_S = float(os.environ.get("FUZZ_S", 600))  # of processor time, for each parser
PARSERS = {
    "tables": ["table.csv", "frames.csv", "sheet.xlsx"],
    "one label per frame": ["each-frame.csv", "cam.txt", "numbers.npy"],
    "THUMOS": ["thumos.txt"],
    "BORIS projects": ["project.boris"],
    "BORIS exports": ["boris8.csv"],
    "Label Studio": ["studio.json"],
    "VIA": ["via.json", "via.csv"],
    "ActivityNet": ["anet.json"],
    "ELAN": ["coded.eaf"],
    "WebVTT": ["cam.vtt"],
    "COCO and AlphaPose": ["coco.json", "alphapose.json"],
    "MMPose": ["mmpose.json"],
    "OpenPose": ["cam_000000000000_keypoints.json"],
    "DeepLabCut": ["camDLC_resnet50.csv"],
    "pose arrays": ["pyskl.npz"],
    "SLEAP": ["cam.analysis.h5"],
    "NTU": ["a.skeleton"],
}
KILLS = {"extract": 15, "train": 20, "predict": 15}


def encodings() -> None:
    model, film = trained(STATION), STATION / "videos" / f"{pd.read_csv(STATION / 'test.csv').video[0]}.mp4"
    original, rows = model.predict(film), []
    for name, options in ENCODINGS.items():
        found = model.predict(reencode(film, OUT / "encodings" / name / film.name, **options))
        rows.append({"Encoding": name, "Event F1": f"{100 * hs.score(original, found)['event_f1']:.0f}"})
    show(rows)


def kills() -> None:
    """After every kill the earlier outputs must be whole, and in the end the results those of an unbroken run."""
    work, rng = OUT / "kills", np.random.default_rng(0)
    shutil.rmtree(work, ignore_errors=True)
    labels = pd.read_csv(STATION / "train.csv").query("end < 7")
    for name in labels.video.unique():
        reencode(STATION / "videos" / f"{name}.mp4", work / "videos" / f"{name}.mp4", scale=0.5, seconds=7)
    labels.to_csv(work / "labels.csv", index=False)
    commands = {
        "extract": ["extract", "videos", "-o", "streams"],
        "train": ["train", "labels.csv", "videos", "-o", "model", "--epochs=250", "--set", "occluded_copies=0"],
        "predict": ["predict", "model", "videos", "--all", "-o", "found.csv"],
    }

    def run(name, cache, seconds=None) -> tuple[float, bool]:
        started, environment = time.perf_counter(), os.environ | {"HALFSEEN_CACHE": cache}
        try:
            subprocess.run(
                [HALFSEEN, *commands[name]], cwd=work, env=environment, timeout=seconds, check=True, capture_output=True
            )
        except subprocess.TimeoutExpired:
            return seconds, True
        return time.perf_counter() - started, False

    def outputs() -> dict:
        card = (work / "model" / "model.json").read_bytes()
        hs.load(work / "model")
        streams = {path: path.read_bytes() for path in (work / "streams").glob("*/[!.]*")}
        return {"card": card, "found": (work / "found.csv").read_bytes(), **streams}

    lasts_s = {name: run(name, "unbroken")[0] for name in commands}
    expected, rows = outputs(), []
    for name, wanted in KILLS.items():
        killed = losses = 0
        cache = "unbroken" if name != "extract" else "broken"
        while killed < wanted:
            if run(name, cache, rng.uniform(0.1, 1) * lasts_s[name])[1]:
                killed += 1
            elif name == "extract":
                shutil.rmtree(work / cache)
            losses += outputs() != expected
        run(name, cache)
        rows.append(
            {"Command": name, "Kills": killed, "Losses": losses, "The rerun is identical": outputs() == expected}
        )
    show(rows)


def _fuzz_one(parser: str) -> dict:
    """Damages the parser's kinds of file in turn."""
    seeds = fuzzing.seeds(OUT / "fuzz" / parser).items()
    files = [(path, read, path.read_bytes()) for path, read in seeds if path.name in PARSERS[parser]]
    started, read_anyway, crashes = time.process_time(), 0, {}
    for seed, (path, read, content) in enumerate(cycle(files)):
        try:
            read_anyway += fuzzing.survives(path, read, content, seed)
        except Exception as error:
            if crashes.setdefault(repr(error)[:80], seed) == seed:
                print(f"{path.name}, seed {seed}: {error!r}", file=sys.stderr)
        if time.process_time() - started > FUZZ_S:
            break
    row = {"Parser": parser, "Tries": seed + 1, "Still read": read_anyway, "Other errors": len(crashes)}
    print(row, file=sys.stderr)
    return row


def fuzz() -> None:
    with ProcessPoolExecutor() as pool:
        show(pool.map(_fuzz_one, PARSERS))


def limits() -> None:
    work = OUT / "limits"
    work.mkdir(parents=True, exist_ok=True)
    rows = (f"film_{n % 500}.mp4,{n * 0.25:.2f},{n * 0.25 + 1.5:.2f},step {n % 40}\n" for n in count())
    (work / "million.csv").write_text("video,start,end,label\n" + "".join(islice(rows, 10**6)))
    (work / "rows.csv").write_text("video,label\n" + "a,b\n" * 6 * 10**6)
    (work / "nested.json").write_text("[" * 10**7)
    (work / "nested.eaf").write_text("<a>" * 10**7)
    (work / "crowd.json").write_text(json.dumps([{"image_id": 0, "keypoints": [1] * 51}] * 5000))
    with (work / "huge.csv").open("wb") as file:
        file.truncate(10**10)
    with zipfile.ZipFile(work / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(3 * 10**8))
    with av.open(str(work / "wide.avi"), "w") as container:
        stream = container.add_stream("mjpeg", 1, width=9000, height=9000, pix_fmt="yuvj420p")
        container.mux(stream.encode(av.VideoFrame(9000, 9000, "yuvj420p")) + stream.encode())
    results = []
    for path in sorted(work.iterdir()):
        started = time.perf_counter()
        done = subprocess.run([sys.executable, "-c", METER, HALFSEEN, "info", path], capture_output=True, text=True)
        seconds, gigabytes = time.perf_counter() - started, int(done.stdout) / 1e6
        outcome = re.sub(r".*?: .*?: |;.*", "", done.stderr.strip(), count=2)[:70] if done.returncode else "read"
        results.append(
            {"File": path.name, "Seconds": f"{seconds:.1f}", "Peak GB": f"{gigabytes:.2f}", "Outcome": outcome}
        )
    show(results)
