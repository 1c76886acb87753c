"""A timeline for each person: on `line`, and on drawn scenes that are crowded, close or distant."""

import sys

import numpy as np
import pandas as pd
from accuracy import model_folder, trained
from common import DATA, OUT, ROOT, SEEDS, STATION, show, spread, timed_afresh

import halfseen as hs
from halfseen.core.errors import Problems
from halfseen.extraction.inputs import Inputs
from halfseen.extraction.recordings import Needs, recordings
from halfseen.formats.video import probe, write_video
from halfseen.training.attribution import owners_of

sys.path.append(str(ROOT / "tests"))
from crowds import crowd, draw_crowd, grid_of

LINE = DATA / "line"
ZONES = {"left": (0, 0, 400, 480), "right": (400, 0, 400, 480)}
SCENES = {  # places, the picture's size, and the people's scale
    "twelve": (grid_of(6, 2, (1280, 720)), (1280, 720), 1.0),
    "close": ({"a": (250, 200), "b": (390, 200)}, (640, 360), 1.0),
    "distant": ({"near": (130, 400), "far": (830, 160)}, (960, 540), 0.45),
}


def line() -> None:
    labels = pd.read_csv(LINE / "train.csv")
    runs = {
        "The station model": [(trained(STATION, seed), {}) for seed in SEEDS],
        "The same, with a zone for each": [(trained(STATION, seed), {"zone": ZONES}) for seed in SEEDS],
        "Trained on line": [(trained(LINE, seed), {}) for seed in SEEDS],
        "The same, without its person column": [
            (hs.train(labels.drop(columns="person"), LINE / "videos", seed=seed), {}) for seed in SEEDS
        ],
    }
    rows = []
    for name, own in runs.items():
        found = [model.predict(LINE / "videos", only=LINE / "test.csv", **options) for model, options in own]
        rows.append({"Model": name, "Event F1": spread([hs.score(LINE / "test.csv", x)["event_f1"] for x in found])})
    show(rows)


def line_speed() -> None:
    """Against the two halves of each video as videos of their own, in one command."""
    videos = [LINE / "videos" / f"{name}.mp4" for name in pd.read_csv(LINE / "test.csv").video.unique()]
    for video in map(probe, videos):
        for side, columns in (("left", np.s_[:, :400]), ("right", np.s_[:, 400:])):
            pictures = (x[columns].copy() for x in video.pictures(video.playback, video.steps(video.playback)))
            write_video(OUT / "halves" / f"{video.path.stem}-{side}.mp4", pictures, round(video.fps))
    inputs = {"Both at once": videos, "Each half": [OUT / "halves"]}
    runs = [
        {name: timed_afresh("predict", model_folder(STATION), *own)[0] for name, own in inputs.items()} for _ in SEEDS
    ]
    show(pd.DataFrame(runs).round(1))


def attribution() -> None:
    """How often training gives an action to the right person, on the training videos. This chose its weights."""
    truth = pd.read_csv(LINE / "train.csv")
    inputs = Inputs(LINE / "videos")
    sources = inputs.sources(Problems(), inputs.labels(truth, Problems()))
    clear = {one.name: one for one in recordings(sources, Needs(sources[0].specs, people=True))}
    points = truth.assign(start=(truth.start + truth.end) / 2 - 0.5, end=(truth.start + truth.end) / 2 + 0.5)
    tables = {
        "Named": truth,
        "Unnamed": truth,
        "Unnamed, one video": truth[truth.video == truth.video[0]],
        "Unnamed points": points,
    }
    rows = []
    for name, table in tables.items():
        owners = owners_of(table if name == "Named" else table.drop(columns="person"), clear, [])
        sides = ["left" if own and np.nanmean(own[0].poses.centres()[..., 0]) < 400 else "right" for own in owners]
        rows.append({"Labels": name, "Right": f"{(table.person == sides).sum()} of {len(table)}"})
    show(rows)


def drawn_crowds() -> None:
    """By a model of one drawn worker; and the distant pair's point events, by a model of their own."""
    alone = hs.train(_drawn("alone", {"a": (240, 200)}, (480, 360), 1.0, range(4)), OUT / "crowds" / "alone")
    rows = []
    for name, scene in SCENES.items():
        truth = _drawn(name, *scene, range(10, 11 if name == "twelve" else 13))
        rows.append(_row(name, truth, alone))
    for title, columns in (("points", []), ("points, unnamed", ["person"])):
        train, truth = (_as_points(_drawn("distant", *SCENES["distant"], seeds)) for seeds in (range(3), range(10, 13)))
        model = hs.train(train.drop(columns=columns), OUT / "crowds" / "distant")
        rows.append(_row("distant", truth, model) | {"Scene": f"distant, {title}"})
    show(rows)


def _row(name: str, truth: pd.DataFrame, model: hs.Model) -> dict:
    found = model.predict(OUT / "crowds" / name, only=truth)
    people = found.groupby("video").person.nunique().max()
    return {
        "Scene": name,
        "Actions": len(truth),
        "Tracks": people,
        "Event F1": f"{100 * hs.score(truth, found)['event_f1']:.1f}",
    }


def _drawn(name: str, places: dict, size: tuple[int, int], scale: float, seeds: range) -> pd.DataFrame:
    tables = []
    for seed in seeds:
        poses, actions = crowd(places, seed, scale)
        if not (path := OUT / "crowds" / name / f"{name}{seed}.mp4").exists():
            draw_crowd(path, poses, size, seed)
        tables.append(actions.assign(video=path.stem))
    return pd.concat(tables, ignore_index=True)


def _as_points(actions: pd.DataFrame) -> pd.DataFrame:
    middles_s = ((actions.start + actions.end) / 2).round(2)
    return actions.assign(start=middles_s, end=middles_s)
