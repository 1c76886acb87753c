import shutil

import av
import numpy as np
import pandas as pd
import pytest
from browsing import place_of
from reencoding import reencode
from scenes import table

import halfseen as hs
from halfseen.formats.video import probe
from halfseen.scoring.mistakes import mistakes

HTML = "<img src=x onerror=window.ran=1></script>&amp;"


def write_poses(path, seconds, unseen=(0, 0)):
    confidence = np.ones((4 * seconds, 1, 17))
    confidence[4 * unseen[0] : 4 * unseen[1]] = 0
    path.parent.mkdir(exist_ok=True)
    np.savez(
        path,
        keypoints=np.random.default_rng(0).random((*confidence.shape, 2)),
        confidence=confidence,
        fps=4,
        layout="coco17",
    )


def test_a_time_study_of_a_shift_in_two_files(tmp_path):
    write_poses(tmp_path / "poses/cam_20260302_060000.npz", 32)
    write_poses(tmp_path / "poses/cam_20260302_060032.npz", 48, unseen=(40, 48))
    shift = [(at, at + 2, "pick") for at in (0, 10, 20, 28, 40, 70)] + [(at, at + 4, "fit") for at in (3, 13, 30, 43)]
    rows = [("cam_20260302_060000", start, min(end, 32), label) for start, end, label in shift if start < 32]
    rows += [("cam_20260302_060032", max(start - 32, 0), end - 32, label) for start, end, label in shift if end > 32]
    hs.report(table(*rows), pose=tmp_path / "poses", output=tmp_path / "out", cycle_start="Pick")
    study = pd.read_csv(tmp_path / "out/time-study.csv").set_index("action")
    assert study.total_s.to_dict() == {"fit": 16, "pick": 12, "(idle)": 44, "(could not see)": 8}
    assert study.loc["fit", ["count", "median_s", "share"]].tolist() == [4, 4, 0.2]
    cycles = pd.read_csv(tmp_path / "out/cycles.csv").fillna("")
    assert cycles.length_s.tolist() == [10, 10, 8, 12, 30]
    assert cycles.when[cycles.skipped == "fit"].tolist() == ["2026-03-02 06:00:20"]
    assert cycles.when[cycles.long].tolist() == ["2026-03-02 06:00:40"]


def test_a_report_of_nothing_found(page, tmp_path):
    write_poses(tmp_path / "poses/a.npz", 10)
    truth = table(("a", 1, 2, "x"))
    page.goto(hs.report(truth[:0], pose=tmp_path / "poses", truth=truth, output=tmp_path / "out").as_uri())
    assert all(words in page.inner_text("main") for words in ("Misses: 1", "no cycle to time", "100.0%"))


def test_each_mistake_has_its_kind_and_kappa_is_cohens():
    truth = table(*(("a", start, start + 4, "x") for start in (0, 10, 20, 30)))
    found = table(("a", 0.2, 4, "x"), ("a", 11, 14, "x"), ("a", 20, 24, "y"), ("a", 40, 44, "x"))
    assert mistakes(truth, found)[["kind", "start"]].to_numpy().tolist() == [
        ["boundary", 10],
        ["confusion", 20],
        ["miss", 30],
        ["false alarm", 40],
    ]
    # Of 10 s, they agree on 7; chance would give 0.6 x 0.3 + 0.4 x 0.7.
    assert hs.score(table(("a", 4, 10, "x")), table(("a", 7, 10, "x")))["kappa"] == pytest.approx((0.7 - 0.46) / 0.54)


@pytest.mark.parametrize("options", [{}, {"codec": "mpeg4", "first_s": 9}], ids=["as it is", "copied"])
def test_a_click_plays_the_action_and_html_stays_text(page, film, tmp_path, options):
    reencode(film[0], tmp_path / "worker.mp4", **options)
    found = table(*(("worker", start, end, HTML + label) for start, end, label in film[2]))
    page.goto(hs.report(found[1:], tmp_path / "worker.mp4", truth=found, output=tmp_path / "out").as_uri())
    start, end, _ = film[2][2]
    page.click("#timeline", position=place_of(page, 0, (start + end) / 2))
    page.wait_for_function(
        f"player.video.currentTime > {start} && player.video.currentTime < {end} && !player.video.paused"
    )
    page.wait_for_function("player.video.videoWidth == 480 && !player.playing && skeletons.get('0-0')")
    assert page.evaluate("player.video.currentTime") == pytest.approx(end, abs=0.3)
    page.click("details:has-text('Misses: 1') button")
    page.wait_for_function(f"player.video.currentTime < {film[2][0][1]}")
    assert HTML in page.inner_text("#legend") and HTML in page.inner_text("table") and not page.evaluate("window.ran")


def test_a_private_report_has_no_footage_even_over_an_earlier_one(page, film, tmp_path):
    found = table(*(("worker", *action) for action in film[2]))
    for private in (False, True):
        page.goto(hs.report(found, film[0], output=tmp_path, private=private).as_uri())
    assert {path.suffix for path in tmp_path.rglob("[!.]*") if path.is_file()} == {".html", ".csv", ".js"}
    page.click("#play")
    page.wait_for_function(
        "player.time > 0.3 && $('#screen canvas').getContext('2d').getImageData(0, 0, 999, 999).data.some(Boolean)"
    )


def test_a_gallery_puts_mistakes_first(page, film, tmp_path):
    for name in "abc":
        shutil.copy(film[0], tmp_path / f"{name}.mp4")
    truth = pd.DataFrame({"video": list("abc"), "label": list("xyy")})
    page.goto(
        hs.report(truth.assign(label=list("xyx"), score=0.9), tmp_path, truth=truth, output=tmp_path / "out").as_uri()
    )
    assert page.eval_on_selector_all(".gallery button", "all => all.map(one => one.title)") == list("cba")
    page.click(".gallery button[title=b]")
    page.wait_for_function("player.video.src.endsWith('1.mp4') && player.video.currentTime > 0")


def test_output_never_takes_somebody_elses_place(film, tmp_path):
    found = table(("worker", 1, 2, "é"))
    shutil.copy(film[0], tmp_path)
    for call in (hs.report, hs.render):
        with pytest.raises(hs.InputError, match="choose a new"):
            call(found, tmp_path, output=tmp_path, overwrite=True)


def test_render_draws_the_label_only_while_it_lasts(film, tmp_path):
    for _ in range(2):
        hs.render(table(("worker", 1, 2, "é")), film[0], tmp_path / "drawn.mp4")
    assert probe(tmp_path / "drawn.mp4").duration_s == pytest.approx(probe(film[0]).duration_s, abs=0.1)
    with av.open(tmp_path / "drawn.mp4") as container:
        tagged = [frame.time for frame in container.decode() if frame.to_ndarray(format="gray")[10, 24] < 80]
    assert (min(tagged), max(tagged)) == pytest.approx((1, 2), abs=0.07)
    assert hs.plot_timeline(table(("worker", 1, 2, "é")))._repr_png_().startswith(b"\x89PNG")
