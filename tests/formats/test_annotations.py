from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scenes import table

import halfseen as hs
from halfseen.formats.annotations import annotations_of, results_table
from halfseen.formats.labels import read_labels


def cycles(start_s, end_s, length_s=2, every_s=4, video="a"):
    return [(video, start, start + length_s, "x") for start in range(start_s, end_s, every_s)]


def taken(rows, duration_s=600, labelled=None):
    labels = read_labels(rows if isinstance(rows, pd.DataFrame) else table(*rows))
    annotations = annotations_of(labels, dict.fromkeys(labels.videos, duration_s), labelled)
    return [(name, *span) for name, spans in annotations.coverage.items() for span in spans.tolist()]


CYCLES = cycles(100, 140)
RARE = [(video, start, start + 2, "x") for video, start in zip("abcd", (50, 300, 420, 110), strict=True)]


@pytest.mark.parametrize(
    ("rows", "duration_s", "expected"),
    [
        (CYCLES, 600, [("a", 99, 139)]),
        (cycles(1, 17), 40, [("a", 0, 16)]),  # four of ten
        (cycles(13, 29), 40, [("a", 12, 28)]),  # the middle four
        (cycles(1, 41), 41, [("a", 0, 41)]),
        (cycles(1, 61) + cycles(3600, 3660), 3660, [("a", 0, 60), ("a", 3599, 3660)]),
        (cycles(1, 61, every_s=12) + cycles(3600, 3660, every_s=12), 3660, [("a", 0, 56), ("a", 3595, 3660)]),
        (cycles(1, 601) + cycles(700, 1300), 1300, [("a", 0, 1300)]),  # a break in the work
        ([row for start in range(0, 600, 60) for row in cycles(start, start + 16)], 600, [("a", 0, 600)]),  # waits
        (cycles(100, 140, length_s=4), 600, [("a", 100, 140)]),  # steps that abut
        (cycles(1, 101, length_s=4), 102, [("a", 1, 101)]),  # so many that even short ends are not background
        (cycles(100, 120, length_s=0, every_s=1), 600, [("a", 99.5, 119.5)]),
        ([("a", start, start + 2, "x") for start in (90, 130, 135, 290, 350, 480)], 600, [("a", 0, 600)]),
        ([*CYCLES, ("a", 300, 400, "background")], 600, [("a", 99, 139), ("a", 300, 400)]),
        ([*CYCLES, ("a", None, None, "background")], 600, [("a", 0, 600)]),
        ([*CYCLES, ("b", None, None, "background")], 600, [("a", 99, 139), ("b", 0, 600)]),
        ([("a", 0, 50, "background"), ("a", 50, 52, "x")], 600, [("a", 0, 52)]),
        ([("a", 5, 7, "x")], 20, [("a", 0, 20)]),  # too little hangs on it to ask
    ],
)
def test_what_counts_as_labelled(rows, duration_s, expected):
    assert taken(rows, duration_s) == taken(rows[::-1], duration_s) == expected


def test_one_rare_action_each_could_mean_either():
    with pytest.raises(hs.InputError, match=r"--labelled all .* --labelled part"):
        taken(RARE)
    assert taken(RARE, labelled="all") == [(video, 0, 600) for video in "abcd"]
    assert taken(RARE, labelled="part") == [(video, start - 1, end + 1) for video, start, end, _ in RARE]
    with pytest.raises(hs.InputError, match="'most'"):
        taken(RARE, labelled="most")


def test_two_pairs_an_hour_apart_could_mean_either():
    with pytest.raises(hs.InputError, match="--labelled"):
        taken(cycles(1, 41, every_s=20) + cycles(3600, 3640, every_s=20), 3640)


def test_rare_actions_that_happen_to_come_early_are_not_a_run():
    rows = [("a", start, start + 2, "x") for start in (10, 30, 130, 170, 330, 350, 420, 540, 570)]
    with pytest.raises(hs.InputError, match="--labelled"):
        taken(rows, 3600)


def test_part_leaves_out_the_time_between_two_far_actions():
    assert taken([("a", 10, 12, "x"), ("a", 500, 502, "x")], labelled="part") == [("a", 9, 13), ("a", 499, 503)]


def test_a_format_that_is_whole_is_believed_unless_the_user_says_otherwise():
    labels = replace(read_labels(table(*CYCLES)), whole=True)
    assert annotations_of(labels, {"a": 600}).coverage["a"].tolist() == [[0, 600]]
    assert annotations_of(labels, {"a": 600}, "part").coverage["a"].tolist() == [[99, 139]]


def test_reviewed_rows_say_nothing_of_the_time_around_them():
    rows = table(("a", 10, 12, "x"), ("a", 12, 15, "background"), ("a", 20, 20, "y")).assign(reviewed="yes")
    assert taken(rows) == [("a", 10, 15), ("a", 19.5, 20.5)]


def test_results_show_how_far_a_recording_goes():
    annotations = annotations_of(read_labels(table(*cycles(1, 17))), None, results=table(*cycles(1, 41)))
    assert annotations.covers(table(*cycles(1, 41))).tolist() == [True] * 4 + [False] * 6
    assert "a: 0.0 to 16.0 s of 39.0 s" in annotations.summary()


@pytest.mark.parametrize("seed", range(20))
def test_rare_actions_at_random_are_never_cut_up(seed):
    starts_s = np.random.default_rng(seed).uniform(0, 1790, (3, 8))
    rows = [(video, start, start + 2, "x") for video, own in zip("abc", starts_s, strict=True) for start in own]
    assert taken(rows, 1800) == [(video, 0, 1800) for video in "abc"]


def test_a_searched_recording_without_actions_gets_a_background_row():
    events = table(("a", 1, 2, "x", 0.9)).assign(person=0)
    results = results_table(events, {"a": 30, "b": 20})
    assert results.to_csv(index=False).splitlines()[1:] == ["a,1.0,2.0,x,0.9,0", "b,0.0,20.0,background,,"]
    assert list(results_table(events[:0], {"b": 20})) == list(events)
