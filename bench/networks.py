"""Our ActionFormer beside its authors', in the published THUMOS set-up: 2048 channels, 20 classes, batches of two."""

import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import stock
from common import show

import halfseen as hs
from halfseen.core.recording import Recording
from halfseen.core.streams import Features
from halfseen.core.timeline import Timeline

CHANNELS, CLASSES, RATE_HZ = 2048, 20, 7.5
RECORDINGS = 10  # two are held out, so there are four updates an epoch
EPOCHS = {64: 1, 600: 25, 2304: 10}  # by steps


def actionformer() -> None:
    rows, model = [], _trained(64)[0]  # the first training also pays for imports
    for steps in (600, 2304, 9216):
        update_s, inference_s = stock.clock(steps)
        features = Features(_features(steps), Timeline(RATE_HZ))
        if steps <= 2304:
            model, ours_s = _trained(steps)
            rows.append(_row("Training, an update", steps, update_s, ours_s))
        recording = Recording.of("a", features.duration_s, {"features": features})
        ours_s = min(timeit.repeat(lambda model=model, one=recording: model.find(one, all=True), number=1, repeat=4))
        rows.append(_row("Inference", steps, inference_s, ours_s))
    show(sorted(rows, key=lambda row: row["Job"], reverse=True))


def _trained(steps: int) -> tuple[hs.Model, float]:
    """The seconds of the whole `train` call for each update: reading, checks on held-out footage and all."""
    starts = range(0, int(steps / RATE_HZ) - 5, 15)
    rows = [(str(name), start, start + 4) for name in range(RECORDINGS) for start in starts]
    labels = pd.DataFrame(rows, columns=["video", "start", "end"]).assign(label=lambda x: x.index % CLASSES)
    with tempfile.TemporaryDirectory() as folder:
        for name in range(RECORDINGS):
            np.save(Path(folder, f"{name}.npy"), _features(steps))
        started = time.perf_counter()
        model = hs.train(
            labels, features=folder, features_rate=RATE_HZ, method="actionformer", labelled="all", epochs=EPOCHS[steps]
        )
        return model, (time.perf_counter() - started) / model.card.updates


def _features(steps: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((steps, CHANNELS), np.float32)


def _row(job: str, steps: int, theirs_s: float, ours_s: float) -> dict:
    times = {"Authors', s": f"{theirs_s:.3f}", "Ours, s": f"{ours_s:.3f}"}
    return {"Job": job, "Steps": steps, **times, "Ratio": f"{theirs_s / ours_s:.1f}"}
