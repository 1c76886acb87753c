"""Whole processes with nothing cached but weights, beside the stock pipeline."""

import sys
import tempfile
from pathlib import Path

import footage
import numpy as np
import stock
from accuracy import model_folder
from common import HALFSEEN, OUT, ROOT, STATION, show, test_videos, timed, timed_afresh
from scale import growth

import halfseen as hs
from halfseen.formats.poses import read_poses

FULL_HD_MINUTES = 30
WITHOUT_BF16 = dict.fromkeys(["OV_CPU_MAX_ISA", "ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"], "AVX2")
WITHOUT_BF16["ATEN_CPU_CAPABILITY"] = "avx2"


def main_job() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work, videos, test = Path(scratch), STATION / "videos", STATION / "test.csv"
        films, cache = sorted(videos.iterdir()), {"HALFSEEN_CACHE": str(work / "cache")}
        model, found = work / "model", work / "found.csv"
        steps = {
            "stock: appearance": stock.extract("rgb", films, work / "stock"),
            "stock: pose": stock.extract("pose", films, work / "stock"),
            "stock: training": stock.fit(STATION, work / "stock"),
            "halfseen train": timed(HALFSEEN, "train", STATION / "train.csv", videos, "-o", model, **cache),
            "halfseen predict": timed(
                HALFSEEN, "predict", model, videos, "--only", test, "--all", "-o", found, **cache
            ),
            "halfseen score": timed(HALFSEEN, "score", test, found),
        }
        show({"Step": name, "Seconds": f"{s:.1f}", "Peak GB": f"{gb:.2f}"} for name, (s, gb) in steps.items())
        theirs, ours = np.reshape([seconds for seconds, _ in steps.values()], (2, 3)).sum(1)
        accuracy = [100 * hs.score(test, table)["mean_mAP"] for table in (work / "stock.csv", found)]
        print(
            f"Stock: {theirs:.0f} s, mAP {accuracy[0]:.1f}. Ours: {ours:.0f} s, mAP {accuracy[1]:.1f}. "
            f"Ratio: {theirs / ours:.1f}.\n"
        )

        timed(HALFSEEN, "extract", videos, "-o", work, **cache)
        theirs = np.concatenate([np.load(work / "stock" / f"{film.stem}.pose.npy") for film in films])
        poses = [read_poses(work / "poses" / f"{film.stem}.npz") for film in films]
        errors_px = np.linalg.norm(
            np.concatenate([p.keypoints[:, 0] for p in poses]) - theirs[..., :2] * (640, 480), axis=-1
        )
        confidence = np.abs(np.concatenate([p.confidence[:, 0] for p in poses]) - theirs[..., 2]).mean()
        print(
            f"Joints lie {np.median(errors_px):.1f} px from mediapipe's (median; 95% within "
            f"{np.quantile(errors_px, 0.95):.1f} px). Confidence differs by {confidence:.3f} on average.\n"
        )


def predict() -> None:
    """Each processor's first run also compiles the networks, which are then kept with the weights."""
    rows, stock_s = [], _stock_extraction_s(test_videos())
    for name, environment in {"As it is": {}, "Capped to AVX2": WITHOUT_BF16}.items():
        command = "predict", model_folder(STATION), *test_videos(), "--all", "-o", OUT / "found.csv"
        first_s, *later_s = (timed_afresh(*command, **environment)[0] for _ in range(2 if environment else 4))
        seconds, mean_map = np.median(later_s), hs.score(STATION / "test.csv", OUT / "found.csv")["mean_mAP"]
        times = {"First run, s": f"{first_s:.1f}", "Then, s": ", ".join(f"{s:.1f}" for s in later_s)}
        rows.append({"Processor": name, **times, "Ratio": f"{stock_s / seconds:.1f}", "mAP": f"{100 * mean_map:.1f}"})
    print(f"Stock extraction: {stock_s:.1f} s.\n")
    show(rows)


def full_hd() -> None:
    short, long = footage.full_hd(FULL_HD_MINUTES // 10), footage.full_hd(FULL_HD_MINUTES)
    runs = [timed_afresh("predict", model_folder(STATION), film, "-o", OUT / "found.csv") for film in (short, long)]
    show([growth(f"predict, {short.stem} to {long.stem}", *np.transpose(runs).ravel())])
    stock_s = _stock_extraction_s([long])
    print(f"Stock extraction: {stock_s:.0f} s. Ratio: {stock_s / runs[1][0]:.1f}.\n")


def commands() -> None:
    for arguments in (["--help"], ["score", STATION / "test.csv", STATION / "test.csv"]):
        print(f"{arguments[0]}: {np.median([timed(HALFSEEN, *arguments)[0] for _ in range(5)]):.2f} s")


def _stock_extraction_s(films: list[Path]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        return sum(stock.extract(stream, films, Path(scratch))[0] for stream in ("rgb", "pose"))


def install() -> None:
    """The demo, outside the checkout, from a wheel and from a git URL. Only wheels are allowed for dependencies."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        timed(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", work, ROOT)
        for name, source in {"wheel": next(work.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}.items():
            timed(sys.executable, "-m", "venv", work / name)
            pip = work / name / "bin" / "pip", "install", "-q", "--only-binary=:all:", "-c", ROOT / "constraints.txt"
            timed(*pip, source, CC="false", CXX="false")
            seconds, gigabytes = timed(
                work / name / "bin" / "halfseen", "demo", cwd=work, HALFSEEN_CACHE=f"{name}-cache"
            )
            rows.append({"Installed from": name, "Demo, seconds": f"{seconds:.0f}", "Peak GB": f"{gigabytes:.2f}"})
    show(rows)
