"""Top-1 on the clip sets, and the three clip papers' own tables."""

import shutil
import time

from common import DATA, HALFSEEN, OUT, SEEDS, show, spread, timed

import halfseen as hs
from halfseen.pages.tables import sections, stress_table

INPUTS = {
    "msr": {"depth": DATA / "msr/depth", "pose": DATA / "msr/poses"},
    "nucla": {"pose": DATA / "nucla/poses"},
    "jhmdb": {"videos": DATA / "jhmdb/videos"},
}
RUNS = [
    ("msr", "depth-cca", SEEDS),
    ("msr", "halfseen", SEEDS),
    ("nucla", "halfseen", SEEDS),
    ("jhmdb", "halfseen", SEEDS),
    ("nucla", "roc-gcn", SEEDS[:1]),
    ("jhmdb", "late-fusion", SEEDS[:1]),
]


def headline(runs=RUNS) -> None:
    """The first seed is timed as a whole process with nothing cached. The others' models are kept between runs."""
    rows, cache = [], {"HALFSEEN_CACHE": str(OUT / "clip-cache")}
    for name, method, seeds in runs:
        inputs, test, top1 = INPUTS[name], DATA / name / "test.csv", []
        words = [word for key, path in inputs.items() for word in ([path] if key == "videos" else [f"--{key}", path])]
        shutil.rmtree(cache["HALFSEEN_CACHE"], ignore_errors=True)
        for seed in seeds:
            folder = OUT / "models" / f"{name}-{method}-{seed}"
            command = HALFSEEN, "train", DATA / name / "train.csv", *words, "-o", folder, "--method", method
            if not (seed and folder.exists()):
                seconds, _ = timed(*command, f"--seed={seed}", **({} if seed else cache))
            model, started = hs.load(folder), time.perf_counter()
            found = model.predict(**inputs, only=test)
            if not seed:
                times = {
                    "Training, s": f"{seconds:.0f}",
                    "Predicting, ms a clip": f"{1000 * (time.perf_counter() - started) / len(found):.0f}",
                }
            top1.append(hs.score(test, found)["top1"])
        rows.append({"Set": name, "Method": method, "Top-1": spread(top1), **times})
        show(rows[-1:])
        if (name, method) == ("nucla", "halfseen"):
            occluded(name, seeds)
    show(rows)


def occluded(name, seeds) -> None:
    models, options = [OUT / "models" / f"{name}-halfseen-{seed}" for seed in seeds], {"kinds": "random-joints,limbs"}
    tables = [
        hs.stress(one, DATA / name / "test.csv", **INPUTS[name], **options, seed=n) for n, one in enumerate(models)
    ]
    show(stress_table(tables[0].assign(top1=sum(table.top1 for table in tables) / len(tables))))


def _study(paper, name, **options) -> None:
    tables = DATA / name / "train.csv", DATA / name / "test.csv"
    print(sections(hs.study(paper, *tables, **INPUTS[name], output=OUT / paper, **options)))


def depth_cca() -> None:
    _study("depth-cca", "msr")


def roc_gcn() -> None:
    _study("roc-gcn", "nucla", settings={"width": 32}, epochs=25)


def late_fusion() -> None:
    _study("late-fusion", "jhmdb")
