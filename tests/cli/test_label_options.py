import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from halfseen import InputError
from halfseen.cli import app
from halfseen.formats.video import write_video


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def test_encoding_rate_and_classes(run, tmp_path):
    (tmp_path / "cam.csv").write_text("start_frame,end_frame,label\n0,2,lösen\n", "cp850")
    np.save(tmp_path / "cam.npy", [0, 0])
    options = "--encoding cp850 --labels-fps 2 --classes lösen,prüfen"
    for name in ("cam.csv", "cam.npy"):
        assert run(f"convert {name} {options}") == "video,start,end,label\ncam,0.0,1.0,lösen\n"
        assert json.loads(run(f"info {name} --json {options}"))["classes"] == {"lösen": 1}
    assert json.loads(run(f"score cam.csv cam.npy --json {options}"))["event_f1"] == 1


def test_fuse_takes_an_encoding(run, tmp_path):
    (tmp_path / "a.csv").write_text("video,label,score\na,lösen,0.9\na,prüfen,0.1\n", "cp850")
    assert "a,lösen," in run("fuse a.csv a.csv --encoding cp850")


def test_two_coders_in_one_file_are_scored_against_each_other(run, tmp_path):
    (tmp_path / "cam.csv").write_text("start,end,label,coder\n1,5,x,A\n1.2,5,x,B\n7,9,x,B\n")
    scores = json.loads(run("score cam.csv cam.csv --subset A --found-subset B --json"))
    assert scores["event_f1"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "line",
    [
        "convert late.csv cam.mp4",
        "score late.csv late.csv cam.mp4",
        "report late.csv cam.mp4 -o report",
        "review cam.mp4 --labels late.csv --no-browser",
    ],
)
def test_every_command_checks_times_against_the_video(run, tmp_path, line):
    write_video(tmp_path / "cam.mp4", [np.zeros((32, 32, 3), np.uint8)] * 10, 10)
    pd.DataFrame({"video": ["cam"], "start": 200, "end": 900, "label": "x"}).to_csv(tmp_path / "late.csv", index=False)
    with pytest.raises(InputError, match=r"past the recording's end at 1\.0 s"):
        run(line)
