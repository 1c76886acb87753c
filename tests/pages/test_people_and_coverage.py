import numpy as np
import pandas as pd
import pytest
from scenes import table

import halfseen as hs
from halfseen.formats.video import write_video

FIRST, SECOND = "cam_20260302_060000", "cam_20260302_060100"


@pytest.fixture
def report(tmp_path):
    """Reports on two files of a minute each that follow one another, and gives the tables by name."""
    (tmp_path / "poses").mkdir()
    for name in (FIRST, SECOND):
        keypoints = np.random.default_rng(0).random((240, 1, 17, 2))
        confidence = np.ones((240, 1, 17))
        np.savez(tmp_path / f"poses/{name}.npz", keypoints=keypoints, confidence=confidence, fps=4, layout="coco17")

    def tables(found, **options):
        hs.report(found, pose=tmp_path / "poses", output=tmp_path / "out", **options)
        return {path.stem: pd.read_csv(path) for path in (tmp_path / "out").glob("*.csv")}

    return tables


def cycles(start_s, end_s, every_s=4, video=FIRST):
    return table(*((video, start, start + 2, "x") for start in range(start_s, end_s, every_s)))


def totals_s(tables):
    return tables["time-study"].set_index("action").total_s.to_dict()


def test_a_file_that_was_never_searched_is_not_idle(report):
    found = cycles(1, 59).assign(score=0.9)
    with pytest.warns(hs.HalfseenWarning, match="no row for 1 recording"):
        tables = report(found)
    assert totals_s(tables) == {"x": 30, "(idle)": 30, "(could not see)": 0, "(not checked)": 60}
    assert tables["time-study"].share[0] == 0.5 and "person" not in tables["time-study"]
    searched = pd.concat([found, table((SECOND, 0, 60, "background"))])
    assert totals_s(report(searched)) == {"x": 30, "(idle)": 90, "(could not see)": 0}


def test_no_cycle_spans_time_that_was_not_labelled(report):
    labels = pd.concat([cycles(1, 21), cycles(41, 59, video=SECOND)])
    tables = report(labels)
    assert tables["cycles"].length_s.tolist() == [4] * 8
    assert totals_s(tables)["(not checked)"] == 80
    assert report(labels, labelled="all")["cycles"].length_s.max() == 84


def test_mistakes_are_listed_only_in_checked_time(report):
    found = pd.concat([cycles(5, 59), cycles(1, 59, video=SECOND)]).assign(score=0.9)
    wrong = report(found, truth=cycles(1, 21))["mistakes"]
    assert wrong[["kind", "start"]].to_numpy().tolist() == [["miss", 1]] and "person" not in wrong


def test_each_person_has_their_own_study_and_lane(report, page, tmp_path):
    left = [(FIRST, start, start + 9, "x") for start in range(0, 50, 10)] + [(FIRST, 50, 60, "x"), (SECOND, 0, 9, "x")]
    right = [(FIRST, start, start + 19, "x") for start in (0, 20)] + [(FIRST, 40, 60, "x")]
    truth = pd.concat([table(*left).assign(person="left"), table(*right).assign(person="<b>")])
    tables = report(truth.assign(score=0.9), truth=truth.iloc[1:], labelled="all")
    study = tables["time-study"].query("action == 'x'").set_index("person")
    assert study["count"].to_dict() == {"left": 6, "<b>": 3}
    assert study.total_s.to_dict() == {"left": 64, "<b>": 58}
    assert tables["cycles"].groupby("person").length_s.max().to_dict() == {"left": 10, "<b>": 20}
    assert tables["mistakes"][["kind", "person"]].to_numpy().tolist() == [["false alarm", "left"]]
    page.goto((tmp_path / "out/index.html").as_uri())
    titles = page.evaluate("timeline.lanes.map((lane) => lane.title)")
    assert titles[:4] == ["Found: <b>", "Found: left", "True: <b>", "True: left"]
    assert "Cycles: <b>" in page.inner_text("main")


def test_no_share_passes_the_whole(report):
    found = table(*((name, start, 55, "x", 0.9) for name in (FIRST, SECOND) for start in (1, 2, 3)))
    assert report(found)["time-study"].share[0] == pytest.approx(0.9)


@pytest.mark.parametrize("name", ["found.csv", "found.json", "found.boris", "found.eaf", "found.vtt"])
def test_a_searched_recording_without_actions_outlasts_convert_and_is_plotted(name, tmp_path):
    found = pd.concat([table(("a", 1, 2, "x", 0.9)), table(("b", 0, 60, "background"))])
    hs.convert(found, tmp_path / name)
    again = hs.convert(tmp_path / name).sort_values("video")
    assert again[["video", "end", "label"]].to_numpy().tolist() == [["a", 2, "x"], ["b", 60, "background"]]
    assert [tick.get_text() for tick in hs.plot_timeline(again).axes[0].get_yticklabels()] == ["a: found", "b: found"]


def test_render_draws_a_video_in_which_nothing_was_found(film, tmp_path):
    (path,) = hs.render(table(("worker", 0, 5, "background")), film[0], tmp_path / "drawn.mp4")
    assert path.stat().st_size


def test_a_lone_worker_with_a_new_number_is_still_one_study(report):
    found = cycles(0, 60).assign(score=0.9, person=[0] * 5 + [1] * 4 + [0] * 2 + [2] * 4)
    assert "person" not in report(found)["time-study"]
    assert set(report(found.assign(person=np.arange(15) % 2))["time-study"].person) == {0, 1}


def test_without_people_only_a_blank_picture_cannot_be_seen(tmp_path):
    bench = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    write_video(tmp_path / "videos/a.mp4", [bench] * 60 + [0 * bench] * 20, 10)
    hs.report(table(("a", 0, 2, "x", 0.9), ("a", 3, 5, "x", 0.9)), tmp_path / "videos", output=tmp_path / "out")
    seconds = totals_s({"time-study": pd.read_csv(tmp_path / "out/time-study.csv")})
    assert (seconds["(idle)"], seconds["(could not see)"]) == pytest.approx((2, 2), abs=0.3)
