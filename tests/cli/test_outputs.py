"""The rule for what may be replaced, for every command that writes."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import uvicorn
from scenes import table
from typer.testing import CliRunner

import halfseen as hs
from halfseen.cli import app
from halfseen.demo import run as demo
from halfseen.formats.model_card import model_output
from halfseen.formats.outputs import Output
from halfseen.formats.video import write_video
from halfseen.pages.review.suggestions import Suggester

pytestmark = pytest.mark.filterwarnings("ignore::halfseen.HalfseenWarning")

INPUTS = "--pose IN/poses --features IN/features --features-rate 10"
# Each command, the output's name, and one of the files that it writes there.
COMMANDS = {
    "train": (f"train IN/train.csv {INPUTS} --epochs 1 --holdout 0 -o", "model", "model.json"),
    "predict": (f"predict IN/model {INPUTS} -o", "found.xlsx", ""),
    "render": (f"predict IN/model IN/videos/a.mp4 {INPUTS} --only IN/a.csv --render", "drawn.mp4", ""),
    "render several": (f"predict IN/model IN/videos {INPUTS} --render", "drawn", "a.mp4"),
    "convert": ("convert IN/train.csv -o", "study.boris", ""),
    "convert several": ("convert IN/train.csv -o", "coded.eaf", "a.eaf"),
    "convert poses": ("convert IN/poses/a.npz -o", "mocap.npz", ""),
    "extract": ("extract IN/videos/a.mp4 -o", "extracted", "poses/a.npz"),
    "report": ("report IN/train.csv IN/videos --pose IN/poses -o", "report", "cycles.csv"),
    "trust": ("trust IN/model --pose IN/poses/a.npz -o", "thesis.pdf", ""),
    "export": ("export IN/model -o", "net.onnx", ""),
    "stress": (f"stress IN/model IN/test.csv {INPUTS} --kinds pose-lost -o", "stress", "stress.csv"),
    "compare": (f"compare IN/train.csv IN/test.csv {INPUTS} --methods halfseen --epochs 1 -o", "compare", "index.html"),
    "study": ("study roc-gcn IN/clips.csv IN/other.csv --pose IN/poses -o", "study", "index.html"),
    "fuse": ("fuse IN/expert.csv IN/expert.csv -o", "fused.csv", ""),
    "fuse tables": (
        "fuse IN/expert.csv IN/expert.csv --labels IN/clips.csv --truth IN/other.csv --study",
        "t",
        "fuse.md",
    ),
    "demo": ("demo -o", "demo", "found.csv"),
    "review": ("review IN/videos --labels IN/train.csv --no-browser -o", "labels-model", "model.json"),
}


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """Three tiny recordings, their labels, and a model."""
    folder, rng = tmp_path_factory.mktemp("given"), np.random.default_rng(0)
    for kind in ("poses", "features"):
        (folder / kind).mkdir()
    for name in "abc":
        write_video(folder / f"videos/{name}.mp4", np.full((10, 48, 64, 3), 99, np.uint8), 10)
        poses = {"keypoints": rng.uniform(10, 40, (10, 1, 17, 2)), "confidence": np.ones((10, 1, 17))}
        np.savez(folder / f"poses/{name}.npz", **poses, fps=10, layout="coco17")
        np.save(folder / f"features/{name}.npy", rng.random((10, 4), "f"))
    labels = table(*((name, 0.2, 0.8, label) for name, label in zip("abc", "xyx", strict=True)))
    clips = labels[["video", "label"]]
    expert = pd.DataFrame({"video": list("aabbcc"), "label": list("xyxyxy"), "score": [0.7, 0.3] * 3})
    tables = {"train": labels[:2], "test": labels[2:], "a": labels[:1], "clips": clips[:2], "other": clips[2:]}
    for stem, rows in (tables | {"expert": expert}).items():
        rows.to_csv(folder / f"{stem}.csv", index=False)
    run(COMMANDS["train"][0], folder / "model", given=folder)
    return folder


def run(command, *more, given=None):
    words = [word.replace("IN/", f"{given}/") for word in command.split()]
    assert CliRunner().invoke(app, [*words, *map(str, more)], catch_exceptions=False).exit_code == 0


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def short_work(given, monkeypatch):
    """Stands in for minutes of work, and for the person who would review. What is written, and how, is unchanged."""

    def retrain(*_):
        suggester = suggesters.pop()
        suggester._inputs = {"pose": given / "poses"}
        suggester._epochs = 1
        suggester.retrain(pd.read_csv(given / "train.csv"))
        with suggester._busy:
            assert suggester._outcome.startswith("Saved")

    def remembered(*arguments):
        suggesters.append(Suggester(*arguments))
        return suggesters[-1]

    def small_demo(folder):
        shutil.copy(given / "test.csv", folder / "found.csv")
        return hs.score(given / "test.csv", folder / "found.csv")

    suggesters = []
    monkeypatch.setattr("halfseen.pages.review.server.Suggester", remembered)
    monkeypatch.setattr(uvicorn.Server, "run", retrain)
    monkeypatch.setattr(demo, "_run_in", small_demo)
    monkeypatch.setattr("halfseen.studies.papers.PAPERS", {"roc-gcn": lambda *_: ({"A": table(("a", 1))}, {})})


@pytest.mark.parametrize("name", COMMANDS)
def test_not_a_byte_is_lost(name, given, short_work, tmp_path):
    def refused(cause, *options):
        before = contents(tmp_path)
        with pytest.raises(hs.InputError, match=cause):
            run(command, output, *options, given=given)
        assert contents(tmp_path) == before

    command, stem, part = COMMANDS[name]
    output = tmp_path / stem
    file = output / part
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("years of work")
    strangers = [output / "mine.eaf", output / "media/0.mp4"] if part else [tmp_path / "mine.csv"]
    for path in strangers:
        path.parent.mkdir(exist_ok=True)
        path.write_text("a stranger's")

    refused("no record of writing.*--overwrite")
    run(command, output, "--overwrite", given=given)
    assert file.read_bytes() != b"years of work"
    run(command, output, given=given)

    file.write_bytes(file.read_bytes() + b"\n")
    refused("was changed.*--overwrite")
    file.chmod(0o444)
    refused("read-only", "--overwrite")
    assert all(path.read_text() == "a stranger's" for path in strangers)


@pytest.mark.parametrize("name", COMMANDS)
def test_an_output_that_cannot_be_written_is_found_before_the_work(name, given, tmp_path, monkeypatch):
    for work in ("halfseen.inference.model.Model.recordings", "torch.optim.AdamW", "uvicorn.Server.run"):
        monkeypatch.setattr(work, lambda *_, **__: pytest.fail("the work began"))
    (tmp_path / "file").touch()
    with pytest.raises(hs.InputError, match="file is a file, where a folder is needed"):
        run(COMMANDS[name][0], tmp_path / "file" / COMMANDS[name][1], given=given)


@pytest.mark.parametrize(
    "command",
    [
        "convert IN/train.csv -o IN/train.csv",
        "convert IN/poses/a.npz -o IN/poses/../poses/a.npz",
        f"predict IN/model {INPUTS} --only IN/a.csv -o IN/a.csv",
        f"predict IN/model {INPUTS} -o IN/model/model.json",
        f"predict IN/model IN/videos {INPUTS} --render IN/videos",
        f"train IN/train.csv {INPUTS} --init IN/model -o IN/model",
        "fuse IN/expert.csv IN/expert.csv -o IN/expert.csv",
    ],
)
def test_an_input_is_never_replaced(command, given):
    before = contents(given)
    with pytest.raises(hs.InputError, match="that is an input"):
        run(command, "--overwrite", given=given)
    assert contents(given) == before


def test_one_commands_output_is_foreign_to_another(given, tmp_path):
    run(COMMANDS["predict"][0], tmp_path / "found.csv", given=given)
    with pytest.raises(hs.InputError, match="--overwrite"):
        hs.convert(given / "train.csv", tmp_path / "found.csv")


def test_a_rerun_removes_its_own_old_files_but_none_that_was_edited(tmp_path):
    labels = table(*((name, 1, 2, "x") for name in "abcd"))
    hs.convert(labels, tmp_path / "coded.eaf")
    folder = (tmp_path / "coded.eaf").rename(tmp_path / "moved.eaf")
    (folder / "d.eaf").write_text("corrected")
    hs.convert(labels[:2], folder, overwrite=True)
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["a.eaf", "b.eaf", "d.eaf"]


def test_a_record_from_elsewhere_removes_nothing_outside_its_folder(tmp_path):
    labels = table(("a", 1, 2, "x"), ("b", 1, 2, "x"))
    hs.convert(labels, folder := tmp_path / "coded.eaf")
    mine = Path(shutil.copy(folder / "a.eaf", tmp_path))
    record = json.loads((folder / ".halfseen.convert").read_text())
    record["digests"] |= dict.fromkeys(["../a.eaf", str(mine)], record["digests"]["a.eaf"])
    (folder / ".halfseen.convert").write_text(json.dumps(record))
    hs.convert(labels, folder)
    assert mine.exists()


def test_an_edit_during_the_work_is_kept(tmp_path):
    with pytest.raises(hs.InputError, match="--overwrite"), Output.file(tmp_path / "a", "predict").writing() as draft:
        draft.write_text("results")
        (tmp_path / "a").write_text("mine")
    assert contents(tmp_path) == {tmp_path / "a": b"mine"}


def test_a_tilde_is_the_home_folder(given, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    for name in ("predict", "convert several", "report", "render", "fuse tables"):
        run(COMMANDS[name][0], f"~/{COMMANDS[name][1]}", given=given)
        assert (tmp_path / "home" / COMMANDS[name][1]).exists()
    hs.load(given / "model").save("~/model")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_a_stop_at_any_step_leaves_a_page_with_its_footage(given, tmp_path, monkeypatch):
    def report(region):
        hs.report(given / "a.csv", given / "videos", pose=given / "poses", output=tmp_path, region=region)

    def stopping(step, last):
        def wrapper(*arguments, **options):
            if ".halfseen-" not in str(arguments[-1]) and next(steps) >= last:
                raise KeyboardInterrupt
            return step(*arguments, **options)

        return wrapper

    for last in count():
        report(None)
        assert len([*tmp_path.rglob("*.mp4")]) == 1
        steps = count()
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(Path, "replace", stopping(Path.replace, last))
            patch.setattr(Path, "unlink", stopping(Path.unlink, last))
            report("0,0,44,44")
            break
        media = tmp_path / (tmp_path / "index.html").read_text().split('"media": "')[1].split('"')[0]
        assert sorted(path.name for path in media.iterdir()) == ["0-0.js", "0.mp4"]
    assert last > 8


def test_a_killed_runs_draft_is_cleared_and_a_running_ones_is_not(tmp_path):
    script = """
import sys
from halfseen.formats.outputs import Output
with Output.folder(sys.argv[1], "report").writing() as draft:
    (draft / "0.mp4").write_text("footage")
    print(flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, os.fspath(tmp_path)], **pipes) as other:
        other.stdout.readline()
        for left in (1, 0):
            with Output.folder(tmp_path, "report").writing() as draft:
                (draft / "index.html").write_text("page")
            assert len([*tmp_path.rglob("*.mp4")]) == left
            other.kill()
            other.wait()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".halfseen.report", "index.html"]


def test_review_keeps_each_model_that_it_replaces(given, tmp_path):
    shutil.copytree(given / "model", folder := tmp_path / "labels-model")
    suggester = Suggester({"pose": given / "poses"}, model_output(folder, "review", overwrite=True), 1)
    cards = []
    for label in ("p", "q"):
        cards.append(hs.load(folder).card)
        suggester.retrain(table(("a", 0.2, 0.8, label)))
        with suggester._busy:
            assert hs.load(folder).card.classes == [label]
    assert [hs.load(folder / "earlier" / number).card for number in "12"] == cards


def test_a_model_with_a_repeated_class_is_refused(given, tmp_path):
    card = Path(shutil.copytree(given / "model", tmp_path / "model"), "model.json")
    card.write_text(json.dumps(json.loads(card.read_text()) | {"classes": ["x", "x"]}))
    with pytest.raises(hs.InputError, match="'x' is listed twice"):
        hs.load(card.parent)


def test_other_conditions_of_the_same_name_are_told_apart(given, tmp_path):
    also = [tmp_path / name for name in ("dark/test", "far/night", "near/night", "rain")]
    for folder in also:
        shutil.copytree(given / "poses", folder / "poses")
    options = {"pose": given / "poses", "methods": "halfseen", "epochs": 1, "output": tmp_path / "out"}
    compared = hs.compare(given / "train.csv", given / "test.csv", **options, also=also)
    assert compared.test.tolist() == ["test", "dark/test", "far/night", "near/night", "rain"]
