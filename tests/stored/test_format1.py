"""What the first release stored must open whole. `format1/make.py` made these models and results with it."""

from pathlib import Path

import pandas as pd
import pytest

import halfseen as hs

STORED = Path(__file__).parent / "format1"
INPUTS = STORED / "inputs"
FEATURES = {"features": INPUTS / "features", "features_rate": 7.5}


@pytest.mark.parametrize(
    ("kind", "inputs", "within_s"),
    [
        ("video", {"videos": INPUTS / "videos"}, 0.15),  # processors round the image networks differently
        ("poses", {"pose": INPUTS / "poses"}, 0.002),
        ("features", FEATURES, 0.002),
        ("features", {"videos": INPUTS / "videos"}, 0.15),
    ],
)
def test_a_detector_finds_what_it_did(kind, inputs, within_s):
    expected = pd.read_csv(STORED / f"{kind}.csv")
    found = hs.load(STORED / kind).predict(**inputs)
    assert len(expected) >= 7
    assert found.label.tolist() == expected.label.tolist()
    assert found[["start", "end"]].to_numpy() == pytest.approx(expected[["start", "end"]].to_numpy(), abs=within_s)
    assert found.score.tolist() == pytest.approx(expected.score.tolist(), abs=within_s)


def test_a_classifier_names_what_it_did(tmp_path):
    expected = pd.read_csv(STORED / "clips.csv")
    hs.load(STORED / "clips").save(tmp_path / "again")
    found = hs.load(tmp_path / "again").predict(INPUTS / "clips")
    assert found.label.tolist() == expected.label.tolist()
    assert found.score.tolist() == pytest.approx(expected.score.tolist(), abs=0.1)
