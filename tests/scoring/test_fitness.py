import pytest
from scenes import table

import halfseen as hs
from halfseen.cli.printing import print_scores

ROWS = [("a", 10.0 * n + 1, 10.0 * n + 4, "x") for n in range(6)]
TRUTH = table(*ROWS)
ACCEPTED = TRUTH.assign(score=0.9, visible=1.0)


@pytest.mark.parametrize(
    ("found", "has_map", "has_f1"),
    [
        (TRUTH, False, True),
        (ACCEPTED, False, True),
        (table(*((*row, 0.9) for row in ROWS), *((v, s + 0.2, e, x, 0.2) for v, s, e, x in ROWS)), True, False),
        (table(*((*row, 0.9) for row in ROWS), *((v, s + 5, e + 5, x, 0.002) for v, s, e, x in ROWS)), True, False),
        (TRUTH.assign(score=0.9), True, True),  # another tool's
    ],
)
def test_only_what_the_rows_support_is_printed(capsys, found, has_map, has_f1):
    print_scores(scores := hs.score(TRUTH, found))
    printed = capsys.readouterr().out
    assert ("\nmAP  " in printed, "Event F1" in printed) == (has_map, has_f1)
    assert ("--all" in printed) == (has_map != has_f1)
    assert {"mAP", "event_f1", "kappa"} <= scores.keys()


@pytest.mark.parametrize(
    ("scale", "shift", "cause"), [(1000, 0, "milliseconds"), (25, 0, "frames"), (1, 50_000, "times of day")]
)
def test_two_files_must_share_a_clock(scale, shift, cause):
    wrong = TRUTH.assign(start=TRUTH.start * scale + shift, end=TRUTH.end * scale + shift)
    for pair in ((wrong, ACCEPTED), (TRUTH, wrong)):
        with pytest.raises(hs.InputError, match=cause):
            hs.score(*pair)


def test_truth_for_the_start_of_a_long_recording_is_no_fault():
    found = table(*(("a", 10.0 * n + 1, 10.0 * n + 4, "x", 0.9) for n in range(600)))
    assert hs.score(TRUTH, found.assign(score=1 - found.start / 1e4))["mean_mAP"] == 1
