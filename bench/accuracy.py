"""Accuracy on the test recordings. Models are kept in the output folder; empty it after changing the code."""

import json
import warnings
from pathlib import Path

import pandas as pd
import stock
from common import DATA, OUT, SEEDS, STATION, show, spread
from scenes import draw_scene

import halfseen as hs
from halfseen.core.errors import Problems
from halfseen.core.skeleton import skeleton
from halfseen.core.streams import StreamSpec
from halfseen.extraction.inputs import Inputs
from halfseen.extraction.recordings import recordings
from halfseen.methods.detectors import DETECTORS
from halfseen.nn.inputs import InputSpec
from halfseen.pages.tables import comparison_tables, sections, stress_table
from halfseen.scoring.detection import EVENT_TIOU, hits, ranked

TESTS = {"station": "videos", "station/occluded": "occluded", "wild": "videos", "pkummd": "poses"}


def inputs(folder, part):
    return {"pose" if part == "poses" else "videos": folder / part}


def trained(folder, seed=0, **options) -> hs.Model:
    return hs.load(model_folder(folder, seed, **options))


def model_folder(folder, seed=0, **options) -> Path:
    path = OUT / "models" / "-".join([folder.name, *options.values(), str(seed)])
    if not path.exists():
        part = "videos" if (folder / "videos").exists() else "poses"
        hs.train(folder / "train.csv", **inputs(folder, part), seed=seed, **options).save(path)
    return path


def default() -> None:
    rows, judged = [], []
    for name, part in TESTS.items():
        folder = DATA / name.split("/")[0]
        truth, runs = pd.read_csv(folder / "test.csv"), []
        for seed in SEEDS:
            model = trained(folder, seed)
            found = ranked(model.predict(**inputs(folder, part), only=truth, all=True))
            runs.append((hs.score(truth, found)["mean_mAP"], hs.score(truth, model.accepted_rows(found))["event_f1"]))
            judged.append(found.assign(right=hits(truth, found, [EVENT_TIOU])[:, 0], test=name))
        seen = "" if part == "poses" else f"{_somebody_found(folder / part):.0%}"
        mean_map, event_f1 = zip(*runs, strict=True)
        rows.append({"Set": name, "mAP": spread(mean_map), "Event F1": spread(event_f1), "Somebody found": seen})
    show(rows)
    judged = pd.concat(judged)
    judged["Score"] = pd.cut(judged.score, [0.1, 0.3, 0.5, 0.7, 0.9, 1])
    shares = pd.concat([judged, judged.assign(test="all")]).groupby(["Score", "test"], observed=True).right
    show(shares.agg(lambda right: f"{right.mean():.0%} of {len(right)}").unstack(fill_value="").reset_index())


def _somebody_found(videos: Path) -> float:
    seen = recordings(Inputs(videos).sources(Problems()))
    return pd.Series([one.poses.confidence.any((1, 2)).mean() for one in seen]).mean()


def fusion() -> None:
    tables = {
        streams: pd.concat(
            hs.stress(trained(STATION, seed, **options), STATION / "test.csv", STATION / "videos") for seed in SEEDS
        )
        .groupby(["kind", "level"], sort=False)
        .mean_mAP.mean()
        for streams, options in {"both": {}, "rgb": {"streams": "rgb"}, "pose": {"streams": "pose"}}.items()
    }
    for streams, table in tables.items():
        print(sections({streams: stress_table(table.reset_index())}))
    margins = 100 * (tables["both"] - tables["rgb"].clip(lower=tables["pose"]))
    print("Points above the better single stream:\n")
    show(margins.groupby("kind", sort=False).agg(["mean", "min"]).round(1).reset_index())


def detectors() -> None:
    tables, occluded = (STATION / "train.csv", STATION / "test.csv", STATION / "videos"), STATION / "occluded"
    print(
        sections(
            comparison_tables(hs.compare(*tables, output=OUT / "compare", methods=list(DETECTORS), also=[occluded]))
        )
    )
    model = hs.load(next((OUT / "compare" / "models").glob("gated-srm-*")))
    drops = pd.Series([model.trust(film).attention_drop for film in sorted(occluded.iterdir())])
    print(f"Attention drop of gated-srm over {drops.count()} occluded films: {spread(drops.dropna())}\n")


def drawn_scenes() -> None:
    rows = []
    for name in ("workers", "sticks"):
        folder = OUT / name
        draw_scene(folder, sticks=name == "sticks")
        for part in ("videos", "occluded"):
            for stream in ("rgb", "pose"):
                stock.extract(stream, sorted((folder / part).iterdir()), folder / f"stock-{part}")
        stock.fit(folder, folder / "stock-videos", folder / "stock-occluded")
        for part in ("videos", "occluded"):
            ours = trained(folder).predict(folder / part, only=folder / "test.csv", all=True)
            results = {"Stock": folder / f"stock-{part}.csv", "halfseen": ours}
            scores = {who: f"{100 * hs.score(folder / 'test.csv', x)['mean_mAP']:.1f}" for who, x in results.items()}
            rows.append({"Scene": f"{name}/{part}", **scores})
    show(rows)


def references() -> None:
    folder = DATA / "thumos14"
    with warnings.catch_warnings(action="ignore", category=hs.HalfseenWarning):
        ours = hs.score(folder / "truth.json", folder / "scnn.csv", subset="Test")["mAP"]
    expected = json.loads((folder / "expected.json").read_text())["mAP"]
    print(f"THUMOS'14: mAP is within {max(abs(ours[tiou] - expected[tiou]) for tiou in ours):.1g} of the evaluator's.")
    features = {"features": StreamSpec("rgb", "embedding", (1024,), 7.5)}
    poses = {"pose": StreamSpec("pose", "pose", (25, 2), 7.5, skeleton=skeleton("body25"))}
    for name, streams in (("actionformer", features), ("gated-srm", features | poses)):
        network = DETECTORS[name].build(InputSpec(32, streams), DETECTORS[name].settings_type.chosen({}))
        print(f"{name}: {sum(parameter.numel() for parameter in network.parameters()):,} parameters.")
