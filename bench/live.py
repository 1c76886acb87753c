"""`watch` against `predict`, and how soon it reports."""

import numpy as np
import pandas as pd
from accuracy import trained
from common import STATION, show

import halfseen as hs
from halfseen.live import feed
from halfseen.live.watch import actions_in
from halfseen.perceive.identity import TIMELINE


def watch() -> None:
    """The delay is in footage: how much of it had gone by, after an action's end, when the action was told."""
    model, rows, shown = trained(STATION), [], []
    for name in pd.read_csv(STATION / "test.csv").video.unique():
        shown.clear()
        counted = (shown.append(1) or picture for picture in feed.pictures(str(STATION / "videos" / f"{name}.mp4")))
        rows += [one | {"video": name, "told_s": TIMELINE.to_seconds(len(shown))} for one in actions_in(model, counted)]
    told = pd.DataFrame(rows)
    event_f1 = hs.score(model.predict(STATION / "videos", only=told), told)["event_f1"]
    delays_s = np.quantile(told.told_s - told.end, [0.5, 0.95, 1]).round(1)
    show([{"Event F1 against predict": f"{100 * event_f1:.1f}", "Delay, s: median, 95%, most": delays_s.tolist()}])
