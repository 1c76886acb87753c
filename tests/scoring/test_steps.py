"""The step measures, against answers worked out by hand and against counting every frame."""

import json
from itertools import groupby

import numpy as np
import pandas as pd
import pytest

import halfseen as hs
from halfseen.cli.printing import print_scores
from halfseen.formats.annotations import Annotations
from halfseen.scoring import steps


def table(*rows, extra=()):
    return pd.DataFrame([("v", *row) for row in rows], columns=["video", "start", "end", "label", *extra])


def measured(truth, found):
    return steps.measure(Annotations(truth, {}), found)


TRUTH = table((10, 12, "a"), (12, 16, "b"), (16, 18, "a"), (18, 20, "c"))


def test_a_worked_example():
    found = table((10, 13, "a"), (13, 18.5, "b"), (19.6, 20, "c"))
    scores = hs.score(TRUTH, found)
    assert scores["frame_accuracy"] == pytest.approx(0.54)
    assert scores["edit"] == pytest.approx(3 / 4)
    assert scores["segment_f1"] == pytest.approx({"0.1": 6 / 7, "0.25": 4 / 7, "0.5": 2 / 7})
    assert scores["duration_by_class"]["b"]["error_s"] == pytest.approx(1.5)
    assert scores["duration_by_class"]["b"]["error"] == pytest.approx(0.375)
    json.dumps(scores, allow_nan=False)


def test_spread_and_a_step_that_was_never_found():
    truth = table((0, 1, "a"), (1, 4, "a"), (4, 5, "b"), (6, 6, "point"))
    by_class = steps.durations(truth, table((0, 1.5, "a"), (1.5, 4, "a")))
    assert by_class["a"]["error"] == pytest.approx(0)
    assert by_class["a"]["spread_ratio"] == pytest.approx(0.5)
    assert (by_class["b"]["found_count"], by_class["b"]["error_s"]) == (0, None)
    assert "point" not in by_class


def test_nothing_found():
    scores = measured(TRUTH, TRUTH[:0])
    assert (scores["frame_accuracy"], scores["edit"], scores["segment_f1"]["0.1"]) == (0, 0, 0)


def test_unchecked_time_is_neither_right_nor_wrong():
    truth = table((0, 2, "a"), (2, 4, "b"), (100, 102, "b"), (102, 104, "a"))
    checked = Annotations(truth, {"v": np.array([[0, 4.0], [100, 104]])}, {"v": 200})
    found = table((0, 2, "a"), (2, 50, "b"), (50, 60, "c"), (60, 102, "b"), (102, 150, "a"))
    scores = steps.measure(checked, found)
    assert (scores["frame_accuracy"], scores["edit"], scores["segment_f1"]["0.5"]) == (1, 1, 1)
    assert scores["duration_by_class"]["b"]["error_s"] == 0
    assert steps.are_steps(checked)


def test_each_person_has_their_own_steps():
    rows = [(0, 2, "a", "x"), (2, 4, "b", "x"), (0, 2, "b", "y"), (2, 4, "a", "y"), (4, 6, "c", "x+y")]
    truth = table(*rows, extra=["person"])
    as_tracks = truth.replace({"x": "1", "y": "0", "x+y": "0+1"})
    assert measured(truth, as_tracks)["frame_accuracy"] == 1
    assert measured(truth, truth.replace({"x": "y", "y": "x"}))["frame_accuracy"] == pytest.approx(1 / 3)
    assert steps.are_steps(Annotations(truth, {}))
    assert not steps.are_steps(Annotations(truth.drop(columns="person"), {}))


def test_the_higher_score_counts_in_any_order_of_rows():
    found = pd.concat([TRUTH.assign(score=0.9), table((11, 19, "c")).assign(score=0.2)])
    assert measured(TRUTH, found) == measured(TRUTH[::-1], found[::-1])
    assert measured(TRUTH, found)["frame_accuracy"] == 1


@pytest.mark.parametrize("rows", [[(0, 1, "a"), (5, 6, "b")], [(1, 1, "a"), (2, 2, "b")], [(0, 5, "a")]])
def test_isolated_actions_are_not_steps(rows):
    assert not steps.are_steps(Annotations(table(*rows), {}))


def levenshtein(one, other):
    row = list(range(len(other) + 1))
    for count, item in enumerate(one, 1):
        above, row = row, [count]
        for place, another in enumerate(other):
            row.append(min(row[-1] + 1, above[place + 1] + 1, above[place] + (item != another)))
    return row[-1]


def segments(frames):
    runs = [(label, {frame for frame, _ in run}) for label, run in groupby(enumerate(frames), lambda pair: pair[1])]
    return [(label, run) for label, run in runs if label]


def frame_by_frame(truth, found):
    frames = np.full((2, 3000), "")
    for own, rows in zip(frames, (truth, found), strict=True):
        for row in rows.itertuples():
            own[round(30 * row.start) : round(30 * row.end)] = row.label
    frames = frames[:, round(30 * truth.start.min()) : round(30 * truth.end.max())]
    true, other = map(segments, frames)
    edit = 1 - levenshtein([x for x, _ in true], [x for x, _ in other]) / max(len(true), len(other))
    overlaps = np.array([[(x == y) * len(a & b) / len(a | b) for x, a in true] for y, b in other])
    hits = [len(set(overlaps.argmax(1)[overlaps.max(1) >= least])) for least in steps.OVERLAPS]
    return [(frames[0] == frames[1]).mean(), edit, *(2 * hit / (len(true) + len(other)) for hit in hits)]


@pytest.mark.parametrize("seed", range(8))
def test_as_if_every_frame_were_counted(seed):
    rng = np.random.default_rng(seed)

    def random_steps(video):
        edges = np.sort(rng.uniform(0, 100, rng.integers(10, 120))).round(3)
        rows = table(*zip(edges[:-1], edges[1:], rng.choice(["a", "b", "c", ""], len(edges) - 1), strict=True))
        return rows[(rows.label != "") & (rows.end > rows.start)].assign(video=video)

    pairs = [(random_steps(video), random_steps(video)) for video in "uvw"]
    scores = measured(*map(pd.concat, zip(*pairs, strict=True)))
    expected = np.mean([frame_by_frame(*pair) for pair in pairs], 0)
    assert [scores["frame_accuracy"], scores["edit"], *scores["segment_f1"].values()] == pytest.approx(expected)


def test_step_measures_are_printed_only_for_steps(capsys):
    print_scores(hs.score(TRUTH, TRUTH[:3]))
    printed = " ".join(capsys.readouterr().out.split())
    assert "Frame accuracy 80.0 Edit score 75.0" in printed
    assert "a 2 2 2.00 2.00 +0.00 +0.0% - b" in printed and "c 1 0 2.00 - - - -" in printed
    isolated = TRUTH.assign(end=TRUTH.start + 0.5)
    print_scores(hs.score(isolated, isolated, labelled="all"))
    printed = capsys.readouterr().out
    assert "Mean duration" in printed and "Edit score" not in printed
