import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import table

import halfseen as hs
from halfseen.scoring.calibration import best_threshold, calibrated, fit_calibration
from halfseen.scoring.significance import mean_map_interval, wilcoxon_p

TRUTH = table(("a", 0, 10, "x"), ("a", 20, 30, "x"), ("b", 0, 10, "y"))


def test_scores_worked_by_hand():
    found = table(
        ("a", 0, 10, "x", 0.9),  # right
        ("a", 0, 9.2, "x", 0.8),  # a repeat
        ("a", 24.5, 30.8, "X", 0.7),  # tIoU 0.51
        ("b", 0, 10, "x", 0.6),  # the wrong class
    )
    scores = hs.score(TRUTH, found)
    assert scores["mAP"] == pytest.approx({"0.3": 5 / 12, "0.4": 5 / 12, "0.5": 5 / 12, "0.6": 1 / 4, "0.7": 1 / 4})
    assert scores["event_f1"] == pytest.approx(4 / 7)
    assert scores["boundary_f1"] == pytest.approx({"0.5": 2 / 7, "1.0": 3 / 7, "2.0": 3 / 7})


def test_smg_f1_needs_more_than_three_tenths_and_matches_once():
    found = table(("a", 0, 30, "x", 0.9), ("b", 0, 3, "y", 0.9))
    assert hs.score(TRUTH, found)["smg_f1"] == pytest.approx(2 / 5)


def test_finding_nothing_scores_zero():
    scores = hs.score(TRUTH, TRUTH.assign(score=1)[:0])
    assert scores["mean_mAP"] == scores["event_f1"] == 0


def test_results_for_other_recordings_are_refused():
    with pytest.raises(hs.InputError, match="none of the recordings"):
        hs.score(TRUTH, table(("c", 0, 1, "x", 1)))


row = st.tuples(st.sampled_from("ab"), st.integers(0, 24), st.integers(1, 12), st.sampled_from("xy"), st.integers(1, 3))


@given(st.lists(row, min_size=1, max_size=12), st.randoms())
def test_row_order_never_matters_even_with_tied_scores(rows, random):
    rows = [(video, start, start + length, label, score) for video, start, length, label, score in rows]
    assert hs.score(TRUTH, table(*rows)) == hs.score(TRUTH[::-1], table(*random.sample(rows, len(rows))))


def test_thumos_agrees_with_the_authors_evaluator(shared):
    expected = json.loads((shared / "thumos14/expected.json").read_text())
    with pytest.warns(hs.HalfseenWarning, match="false alarms"):
        scores = hs.score(shared / "thumos14/truth.json", shared / "thumos14/scnn.csv", subset="Test")
    assert scores["mAP"] == pytest.approx(expected["mAP"], abs=1e-5)
    by_class = {label: ap["0.5"] for label, ap in scores["AP_by_class"].items()}
    assert by_class == pytest.approx(expected["AP_at_0.5"], abs=1e-5)


def test_calibration_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    scores = rng.random(5000)
    assert fit_calibration(scores, rng.random(5000) < calibrated(scores, 2, -1)) == pytest.approx((2, -1), abs=0.15)


@pytest.mark.parametrize(("right", "wrong", "cut"), [(0.9, 0.2, 0.5), (0.305, 0.1, 0.3), (0.9, 0.605, 0.61)])
def test_the_threshold_parts_right_from_wrong_as_near_even_odds_as_it_can(right, wrong, cut):
    assert best_threshold(np.repeat([right, wrong], 20), np.repeat([True, False], 20), 20) == cut


def test_the_interval_spans_what_resampling_recordings_can_give():
    truth = table(*((f"v{i}", 0, 1, "x") for i in range(100)))
    low, high = mean_map_interval(truth, [truth[:50].assign(score=1.0)])
    assert (low, high) == pytest.approx((0.4, 0.6), abs=0.02)  # a binomial: 0.5 +- 1.96 x 0.05


def test_wilcoxon():
    assert wilcoxon_p([1, 2, 3, 4, 5, 6], [0] * 6) == pytest.approx(2 / 64)
    assert wilcoxon_p([1, 2], [1, 2]) == 1
