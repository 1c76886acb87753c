"""What `train` says of times and labels, and what `predict` says of footage that it cannot explain."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scenes import RATE_HZ, save_features, table

import halfseen as hs
from halfseen.inference.drift import explained_share
from halfseen.training import advice

TRUTH = table(*(("v", 10 * k, 10 * k + 4, "ab"[k % 2]) for k in range(12)))
COUNTS = pd.Series({"a": 20, "b": 30})


def test_how_far_off_the_times_are():
    found = TRUTH.assign(start=TRUTH.start + 0.2, end=TRUTH.end + np.where(TRUTH.label == "b", 1.2, 0.2))
    text = advice.timing_advice(TRUTH, found[:-1])
    assert "11 of 12" in text and "within 0.20 s, and nine in ten within 1.20 s" in text
    assert "up to 25% (b, +1.00 s)" in text
    assert "0 of 12 held-out" in advice.timing_advice(TRUTH, found[:0])


def test_which_class_needs_more_labels():
    assert "No class" in advice.label_advice(TRUTH, TRUTH[1:], COUNTS)
    poor = TRUTH.drop([1, 3, 5])
    text = advice.label_advice(TRUTH, poor, pd.concat([COUNTS, pd.Series({"rare": 2})]))
    assert text == "Label more of: b (30 labelled; held out, 3 of 6 right and 0 false), rare (2 labelled)."


def test_overlaps_count_once_and_points_not_at_all():
    actions = table(("v", 0, 4, "a"), ("v", 2, 6, "b"), ("w", 0, 4, "a"), ("w", 5, 6, "click"))
    assert explained_share(actions, 20, ["click"]) == 0.5


def test_train_advises_and_predict_warns(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    actions = [(1 + 4 * k, 4 + 4 * k, "ab"[k % 2]) for k in range(10)]
    for name, own in {"busy": actions, "idle": actions[:2]}.items():
        save_features(tmp_path / f"{name}.npy", own, 41, rng, ("a", "b"))
    inputs = {"features": tmp_path, "features_rate": RATE_HZ}
    labels = table(*(("busy", *action) for action in actions))
    monkeypatch.setattr(advice, "say", (said := []).append)
    model = hs.train(labels, **inputs, epochs=60, holdout=0.4)
    assert said[0].startswith("Times, from the 4 of 4") and said[1].startswith("No class")
    assert model.card.explained == pytest.approx(30 / 41, abs=0.01)
    with warnings.catch_warnings(action="error", category=hs.HalfseenWarning):
        model.predict(only=["busy"], **inputs)
    for every in (False, True):
        with pytest.warns(hs.HalfseenWarning, match=r"8\d% of idle is unexplained.*27% of the labelled time\. Unless"):
            model.predict(**inputs, all=every)
    hs.train(labels, **inputs, epochs=1, holdout=0)
    assert "nothing is held out" in said[2]
