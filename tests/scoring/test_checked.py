import warnings

import pandas as pd
import pytest
from scenes import table

import halfseen as hs
from halfseen.formats.labels import read_labels

TEN = table(*(("a", start, start + 2, "xy"[start % 8 == 1]) for start in range(1, 41, 4)))
RARE = table(("a", 200, 202, "x"), ("b", 300, 302, "x"))


def test_perfect_results_are_perfect_against_four_of_ten_labels(capsys):
    scores = hs.score(TEN[:4], TEN)
    assert scores["event_f1"] == scores["mean_mAP"] == scores["kappa"] == 1
    assert "a: 0.0 to 16.0 s of 39.0 s" in capsys.readouterr().err
    assert hs.score(TEN[:4], TEN, labelled="all")["event_f1"] == 8 / 14


def test_a_false_alarm_in_checked_time_still_counts():
    assert hs.score(TEN[:4], pd.concat([TEN, table(("a", 3.2, 4.8, "x"))]))["event_f1"] == 8 / 9


def test_kappa_takes_no_credit_for_unchecked_time():
    late = TEN.assign(start=TEN.start + 0.5)

    def twice(rows, apart_s):
        return pd.concat([rows, rows.assign(start=rows.start + apart_s, end=rows.end + apart_s)])

    far = hs.score(twice(TEN, 3600), twice(late, 3600))
    assert far["kappa"] == pytest.approx(hs.score(twice(TEN, 40), twice(late, 40))["kappa"])


def test_a_step_that_the_labelled_window_cuts_short_is_judged_within_it():
    truth = table(*(("a", start, start + 5, "xy"[start % 10 == 0]) for start in range(100, 150, 5)))
    found = truth.assign(start=truth.start.replace(100, 60), end=truth.end.replace(150, 200))
    assert hs.score(truth, found)["mean_mAP"] == 1


def test_score_asks_only_where_most_results_hang_on_it():
    assert hs.score(RARE, RARE)["event_f1"] == 1
    found = pd.concat([RARE, table(*(("a", start, start + 2, "x") for start in (20, 90, 400)))])
    with pytest.raises(hs.InputError, match="--labelled"):
        hs.score(RARE, found)
    assert hs.score(RARE, found, labelled="all")["event_f1"] == 4 / 7
    assert hs.score(RARE, found, labelled="part")["event_f1"] == 1


def test_a_recording_that_was_never_searched_is_told_from_an_empty_one():
    with pytest.warns(hs.HalfseenWarning, match="no row for 1 recording.* 'b'"):
        assert hs.score(RARE, RARE[:1])["event_f1"] == 2 / 3
    with warnings.catch_warnings(action="error"):
        assert hs.score(RARE, table(("a", 200, 202, "x"), ("b", 0, 600, "background")))["event_f1"] == 2 / 3


@pytest.mark.filterwarnings("ignore::halfseen.HalfseenWarning")
def test_thumos_scores_the_same_as_a_plain_table(shared):
    rows = read_labels(shared / "thumos14/truth.json", "Test").rows[["video", "start", "end", "label"]]
    found = shared / "thumos14/scnn.csv"
    assert hs.score(rows, found) == hs.score(shared / "thumos14/truth.json", found, subset="Test")
