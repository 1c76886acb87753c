"""What is taken as labelled when no option says: on the real tables, and on simulated ones with a known answer."""

from collections import Counter

import numpy as np
import pandas as pd
from common import DATA, show

from halfseen.core.coverage import seconds_within
from halfseen.core.errors import InputError
from halfseen.core.segments import lengths
from halfseen.formats.annotations import annotations_of
from halfseen.formats.catalogue import Catalogue
from halfseen.formats.labels import read_labels

TRIALS = 100
TIMED_SETS = ("station", "line", "wild", "pkummd", "rats", "suturing", "assembly", "lifting")


def work(rng, end_s, start_s=0.0, length_s=(1.5, 2.5), pause_s=(0.7, 1.7), classes=5):
    rows = []
    time_s = start_s + rng.uniform(*pause_s) / 2
    while (stop_s := time_s + rng.uniform(*length_s)) < end_s:
        rows.append((time_s, stop_s, f"step{len(rows) % classes}"))
        time_s = stop_s + rng.uniform(*pause_s)
    return rows


def spells(rng, spans, **how):
    return [row for start_s, end_s in spans for row in work(rng, end_s, start_s, **how)]


def rare(rng, count, length_s=2.0):
    return [(start_s, start_s + length_s, "rare") for start_s in rng.uniform(0, 1790, max(1, rng.poisson(count)))]


def bursts(rng, count, size):
    starts_s = [start_s for start_s, *_ in rare(rng, count)]
    return spells(rng, [(s, min(s + 0.5 + 3.2 * rng.geometric(1 / size), 1800)) for s in starts_s], classes=1)


def rallies(rng):
    starts_s = np.cumsum(rng.uniform(12, 28, 8)) - 10
    return spells(rng, [(s, s + rng.uniform(3, 9)) for s in starts_s], **POINTS), starts_s[-1] + 15


def watched(rows, duration_s):
    return rows, duration_s, [(0, duration_s)]


def sampled(rng, spans, duration_s, people=1, **how):
    return [row for _ in range(people) for row in spells(rng, spans, **how)], duration_s, spans


def every(period_s, length_s, duration_s):
    return [(start_s, start_s + length_s) for start_s in range(0, duration_s, period_s)]


POINTS = {"length_s": (0, 0), "pause_s": (0.6, 1.4), "classes": 2}
FEW = {"pause_s": (5, 20), "classes": 1}
STEPS = {"length_s": (1, 8), "pause_s": (0, 0)}
# Each gives the rows of one recording, its length, and the spans that were truly watched.
LABELLINGS = {
    "all: steady work": lambda rng: watched(work(rng, 300), 300),
    "all: two people": lambda rng: watched(work(rng, 60) + work(rng, 60), 60),
    "all: work with two breaks": lambda rng: watched(spells(rng, every(700, 600, 2000)), 2000),
    "all: cycles that wait for a machine": lambda rng: watched(spells(rng, every(60, 15, 900)), 900),
    "all: rallies of point events": lambda rng: watched(*rallies(rng)),
    "all: 1 rare action": lambda rng: watched(rare(rng, 0), 1800),
    "all: about 3 rare actions": lambda rng: watched(rare(rng, 3), 1800),
    "all: about 10 rare actions": lambda rng: watched(rare(rng, 10), 1800),
    "all: about 40 rare point events": lambda rng: watched(rare(rng, 40, 0), 1800),
    "all: about 2 bursts of 4": lambda rng: watched(bursts(rng, 2, 4), 1800),
    "all: about 8 bursts of 4": lambda rng: watched(bursts(rng, 8, 4), 1800),
    "all: about 6 bursts of 12": lambda rng: watched(bursts(rng, 6, 12), 1800),
    "part: the first 4 of 10": lambda rng: sampled(rng, [(0, 13.5)], 32),
    "part: the middle 4 of 10": lambda rng: sampled(rng, [(9, 22.5)], 32),
    "part: 4 of 10, with long pauses": lambda rng: sampled(rng, [(0, 40)], 100, pause_s=(6, 10)),
    "part: one cycle": lambda rng: sampled(rng, [(100, 117)], 600),
    "part: one cycle of steps that abut": lambda rng: sampled(rng, [(100, 130)], 600, **STEPS),
    "part: two minutes an hour apart": lambda rng: sampled(rng, every(3600, 60, 3700), 3700),
    "part: the same, with few actions": lambda rng: sampled(rng, every(3600, 60, 3700), 3700, **FEW),
    "part: a minute in every ten": lambda rng: sampled(rng, every(600, 60, 3600), 3600),
    "part: two people's first minute": lambda rng: sampled(rng, [(0, 60)], 600, people=2),
    "part: a minute of point events": lambda rng: sampled(rng, [(0, 60)], 600, **POINTS),
    "part: 10 minutes of uneven work": lambda rng: sampled(rng, [(0, 600)], 3600, pause_s=(0, 40)),
}


def outcome(recordings) -> str:
    """Right: 85% of what is taken was watched, and 90% of a whole recording is taken, or 60% of a watched part."""
    rows = [(str(number), *row) for number, (own, *_) in enumerate(recordings) for row in own]
    labels = read_labels(pd.DataFrame(rows, columns=["video", "start", "end", "label"]))
    try:
        taken = annotations_of(labels, {str(number): one[1] for number, one in enumerate(recordings)})
    except InputError:
        return "asks"
    truth = {name: np.array(recordings[int(name)][2], float) for name in taken.coverage}
    shared_s = sum(seconds_within(truth[name], spans).sum() for name, spans in taken.coverage.items())
    is_whole = all(lengths(spans).sum() == taken.durations_s[name] for name, spans in truth.items())
    if shared_s < (0.9 if is_whole else 0.6) * sum(lengths(spans).sum() for spans in truth.values()):
        return "takes too little"
    return "takes too much" if shared_s < 0.85 * taken.covered_s else "right"


def simulated():
    for name, labelling in LABELLINGS.items():
        for count in (1, 6):
            rng = np.random.default_rng(0)
            outcomes = Counter(outcome([labelling(rng) for _ in range(count)]) for _ in range(TRIALS))
            kinds = ("right", "asks", "takes too little", "takes too much")
            yield {"watched": name, "recordings": count} | {kind: outcomes[kind] for kind in kinds}


def real():
    for name in TIMED_SETS:
        folder = DATA / name
        files = Catalogue(folder / "videos") if (folder / "videos").exists() else Catalogue(pose=folder / "poses")
        durations_s = {one: (files.video(one) or files.own_poses(one, None)).duration_s for one in files.recordings}
        for path in sorted(folder.glob("*.csv")):
            taken = annotations_of(read_labels(path), durations_s)
            yield {
                "table": f"{name}/{path.name}",
                "taken (s)": round(taken.covered_s),
                "of (s)": round(sum(taken.durations_s.values())),
                "recordings cut": len(taken.partial),
            }


if __name__ == "__main__":
    show(real())
    show(simulated())
