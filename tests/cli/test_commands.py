import json
import subprocess
import sys

import pandas as pd
import pytest


def halfseen(*arguments, flags=()):
    return subprocess.run(
        [sys.executable, *flags, "-m", "halfseen", *map(str, arguments)], capture_output=True, text=True
    )


def test_the_demo_and_then_each_command_on_what_it_leaves(tmp_path):
    assert halfseen("demo", "-o", tmp_path).returncode == 0
    assert "Against the true labels" in (tmp_path / "report/index.html").read_text()
    assert (tmp_path / "timeline.png").read_bytes().startswith(b"\x89PNG")
    scores = json.loads(halfseen("score", tmp_path / "test.csv", tmp_path / "found.csv", "--json").stdout)
    assert scores["event_f1"] > 0.85

    again = halfseen("predict", tmp_path / "model", tmp_path / "videos", "--only", tmp_path / "test.csv")
    assert again.stdout == (tmp_path / "found.csv").read_text("utf-8-sig")
    assert json.loads(halfseen("info", tmp_path / "videos/new_1.mp4", "--json").stdout)["width"] == 480
    assert (
        halfseen("trust", tmp_path / "model", tmp_path / "videos/new_1.mp4", "-o", tmp_path / "t.svg").returncode == 0
    )


def test_train_takes_settings_and_predict_spares_the_labels(scene, tmp_path):
    inputs, model = ("--pose", scene.folder / "poses"), tmp_path / "model"
    trained = halfseen(
        "train", scene.folder / "train.csv", *inputs, "-o", model, "--epochs=2", "--set", "weight_decay=0.1"
    )
    assert "with 40 actions of 4 class" in trained.stderr
    assert json.loads(halfseen("info", model, "--json").stdout)["settings"]["weight_decay"] == 0.1
    assert halfseen("predict", model, *inputs, "-o", scene.folder / "test.csv").returncode == 2
    assert len(pd.read_csv(scene.folder / "test.csv")) == len(scene.test)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["score", "none.csv", "none.csv"], "none.csv: no such file"),
        (["info", __file__], "cannot be read as video"),
        (["predict", ".", "a.mp4"], "no model.json"),
        (["train", "train.csv", "--pose=poses", "-o", "unmade", "--method", "magic"], "choose from halfseen"),
        (["train", "train.csv", "--pose=poses", "-o", "unmade", "--set", "speed=9"], "this method has learning_rate"),
    ],
)
def test_bad_input_exits_2_with_one_message(arguments, cause, scene, monkeypatch):
    monkeypatch.chdir(scene.folder)
    result = halfseen(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: ") and cause in result.stderr


def test_scoring_does_not_wait_for_torch(scene):
    result = halfseen("score", scene.folder / "test.csv", scene.folder / "test.csv", flags=["-X", "importtime"])
    assert "100.0" in result.stdout and "pandas" in result.stderr and "torch" not in result.stderr
