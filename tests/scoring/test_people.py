import warnings

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import halfseen as hs
from halfseen.scoring.mistakes import mistakes
from halfseen.scoring.people import with_people_matched
from halfseen.scoring.significance import mean_map_interval


def acts(*rows, video="a"):
    """Each row is a start, a label and a person."""
    cells = [(video, start, start + 2, label, person) for start, label, person in rows]
    return pd.DataFrame(cells, columns=["video", "start", "end", "label", "person"])


def by(*people, video="a"):
    """Four actions, of which the first two are alike."""
    return acts(*zip((0, 0, 4, 8), "xxyz", people, strict=True), video=video)


TRUTH = by("left", "right", "left", "right")


@pytest.mark.parametrize(
    ("found", "f1"),
    [
        (by("LEFT", "Right", "left", "right"), 1),
        (by("right", "left", "right", "left"), 1 / 2),  # names are taken as they are
        (by(1, 0, 1, 0), 1),
        (by(7.0, 3.0, 7.0, 3.0), 1),
        (by("ann", "bo", "ann", "bo"), 1),  # names that truth never uses
        (by("left", 0, "left", 0), 1),
        (by("left", 0, 0, 0), 3 / 4),  # a track cannot be somebody who is named
        (by(0, 0, 0, 0), 1 / 2),  # one track is one person
        (by(0, 1, 2, 1), 3 / 4),  # and one person is one track
        (by(0, None, 0, None), 1),
        (by(0, 1, None, None), 1 / 2),
    ],
)
def test_an_action_counts_only_for_the_right_person(found, f1):
    scores = hs.score(TRUTH, found)
    assert scores["event_f1"] == scores["boundary_f1"]["0.5"] == f1
    assert (scores["mean_mAP"] == 1) == (scores["kappa"] == 1) == (f1 == 1)


def test_tracks_are_matched_afresh_in_each_recording_even_to_numbered_people():
    truth = pd.concat([by(0, 1, 0, 1), by(0, 1, 0, 1, video="b")])
    found = pd.concat([by(0, 1, 0, 1), by(1, 0, 1, 0, video="b")])
    assert hs.score(truth, found)["event_f1"] == 1


def test_the_assignment_is_the_best_and_not_the_greediest():
    starts = range(0, 28, 4)
    truth = acts(*zip(starts, "x" * 7, "pppqqpp", strict=True))
    found = acts(*zip(starts, "x" * 7, "0000011", strict=True))
    assert hs.score(truth, found)["event_f1"] == 4 / 7


def test_a_true_action_without_a_person_may_be_anybodys():
    for found in (by(0, 1, 0, 1), by(0, 1, 1, 1)):
        scores = hs.score(by("left", None, None, "right"), found)
        assert scores["event_f1"] == scores["kappa"] == 1


def test_what_two_do_together_needs_both():
    truth = acts((0, "x", "left"), (4, "y", "right"), (8, "shake", "left+right"))
    for pair, f1 in (("1+0", 1), ("0", 2 / 3), ("0+2", 2 / 3)):
        assert hs.score(truth, acts((0, "x", 0), (4, "y", 1), (8, "shake", pair)))["event_f1"] == f1
    assert hs.score(truth[2:], acts((8, "shake", "3+4")))["event_f1"] == 1


def test_blank_rows_are_the_only_person_there_is():
    assert hs.score(acts((0, "x", "ann"), (4, "x", "ann")), acts((0, "x", 0), (4, "x", None)))["event_f1"] == 1


def test_results_that_name_nobody_are_scored_ignoring_who():
    with pytest.warns(hs.HalfseenWarning, match="ignore who"):
        assert hs.score(TRUTH, TRUTH.drop(columns="person")[1:])["event_f1"] == 6 / 7


def test_mistakes_and_the_interval_follow():
    swapped = by("right", "left", "right", "left")
    wrong = mistakes(*with_people_matched(TRUTH, swapped))
    assert wrong[["kind", "start", "person"]].to_numpy().tolist() == [
        ["false alarm", 4, "right"],
        ["miss", 4, "left"],
        ["false alarm", 8, "left"],
        ["miss", 8, "right"],
    ]
    truth, found = (pd.concat([rows, rows.assign(video="b")]) for rows in (TRUTH, swapped))
    assert mean_map_interval(truth, [found]) == pytest.approx((1 / 3, 1 / 3))


def test_clips_ignore_who():
    truth = pd.DataFrame({"video": ["a", "b"], "label": ["x", "y"], "person": ["p", "q"]})
    assert hs.score(truth, truth.assign(person=["q", "p"]))["top1"] == 1


def some(*people):
    return st.lists(st.tuples(st.integers(0, 5), st.sampled_from("xy"), st.sampled_from(people)), min_size=1)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(some("p", "q", "p+q", ""), some("0", "1", "2", "0+1", "q", ""), st.randoms())
def test_row_order_never_matters(true_rows, rows, random):
    shuffled = [acts(*random.sample(own, len(own))) for own in (true_rows, rows)]
    with warnings.catch_warnings(action="ignore", category=hs.HalfseenWarning):
        assert hs.score(acts(*true_rows), acts(*rows)) == hs.score(*shuffled)
