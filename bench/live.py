"""`watch` against `predict`, and how soon it reports."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import footage
import numpy as np
import pandas as pd
from accuracy import model_folder, trained
from common import HALFSEEN, OUT, ROOT, STATION, show, test_videos, timed

import halfseen as hs
from halfseen.extraction import camera
from halfseen.extraction.clock import TIMELINE
from halfseen.formats.video import probe
from halfseen.inference.watch import SETTLED_S, actions_in

sys.path.append(str(ROOT / "tests"))
from reencoding import reencode
from streaming import publish, rtsp_server


def watch() -> None:
    model = trained(STATION)
    runs = {part: _from_files(model, part) for part in ("videos", "occluded")} | {"RTSP": _from_a_camera()}
    show(_row(name, *tables) for name, tables in runs.items())


def camera_cost() -> None:
    """Of one `watch` process on a full HD camera, its start included."""
    with _filming(footage.full_hd(1)) as (address, _):
        before = os.times()
        stopped = "sh", "-c", 'timeout 55 "$@"; test $? = 124', "sh"
        seconds, gigabytes = timed(*stopped, HALFSEEN, "watch", model_folder(STATION), address)
        after = os.times()
    busy_s = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"One camera takes {busy_s / seconds:.2f} cores and {gigabytes:.2f} GB.\n")


@contextmanager
def _filming(film: Path) -> Iterator[tuple[str, threading.Thread]]:
    """The address of a camera that has just begun to show `film`, and the thread that ends with it."""
    with rtsp_server(OUT) as address:
        packets = publish(film, address)
        next(packets)
        (camera := threading.Thread(target=list, args=[packets])).start()
        yield address, camera
        camera.join()


def _row(source: str, found: pd.DataFrame, told: pd.DataFrame) -> dict:
    delays_s = ", ".join(f"{s:.2f}" for s in np.quantile(told.told_s - told.end, [0.5, 0.95, 1]))
    event_f1 = f"{100 * hs.score(found, told)['event_f1']:.1f}"
    return {"Source": source, "Actions": len(found), "Event F1": event_f1, "Delay, s: median, 95%, most": delays_s}


def _from_files(model: hs.Model, part: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An action is told at the time in the footage that had then been read."""
    rows, shown = [], []
    for film in test_videos():
        shown.clear()
        counted = (shown.append(1) or picture for picture in camera.pictures(str(STATION / part / film.name)))
        told = actions_in(model, counted)
        rows += [one | {"video": film.stem, "told_s": TIMELINE.to_seconds(len(shown))} for one in told]
    return model.predict([STATION / part / film.name for film in test_videos()]), pd.DataFrame(rows)


def _from_a_camera() -> tuple[pd.DataFrame, pd.DataFrame]:
    """By the wall clock. The watcher joins a running camera, so one offset moves its times to `predict`'s."""
    film, rows = test_videos()[0], []
    with _filming(reencode(film, OUT / "camera.mp4")) as (address, camera):
        began = time.monotonic()
        with subprocess.Popen([HALFSEEN, "watch", model_folder(STATION), address], stdout=subprocess.PIPE) as watcher:
            threading.Thread(target=lambda: (camera.join(), time.sleep(1), watcher.kill())).start()
            rows += [json.loads(line) | {"told_s": time.monotonic() - began} for line in watcher.stdout]
    told, found = pd.DataFrame(rows).assign(video=film.stem), trained(STATION).predict(film)
    pairs = found.merge(told, on="label", suffixes=("", "_told"))
    offsets_s = (pairs.end - pairs.end_told).to_numpy()
    joined_s = np.median(offsets_s[max((np.abs(offsets_s - one) < 0.3 for one in offsets_s), key=sum)])
    shown = found[(found.start > joined_s) & (found.end < probe(film).duration_s - SETTLED_S)]
    return shown, told.assign(start=told.start + joined_s, end=told.end + joined_s)
