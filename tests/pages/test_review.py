import http.client
import json
import shutil
from urllib.parse import urlsplit

import pandas as pd
import pytest
from browsing import place_of, reviewing

import halfseen as hs
from halfseen.formats.annotations import annotations_of
from halfseen.formats.labels import Context, read_labels
from halfseen.pages.review.label_file import LabelFile, Row
from halfseen.training.splits import parts_of

HTML = "<img src=x onerror=window.ran=1>"
SECOND, FRAME = "Shift+ArrowRight", "ArrowRight"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_function("!waiting")


def name_class(page, name):
    press(page, "n")
    page.keyboard.type(f"{name}\n")


def test_labelling_by_keys_alone_survives_a_kill(page, film, tmp_path):
    with reviewing(film[0], "--labels", tmp_path / "labels.csv") as (server, address):
        page.goto(address)
        name_class(page, HTML)
        press(page, SECOND, "i", SECOND, SECOND, "o")
        name_class(page, "=fit")
        press(page, SECOND, "i", SECOND, *[FRAME] * 3, "o", SECOND, "i", SECOND, "o", "x", "z", "z")
        press(page, *["Shift+ArrowLeft"] * 5, "s", *[FRAME] * 3, "]", "2")
        assert HTML in page.inner_text("#classes") and not page.evaluate("window.ran")
        assert page.inner_text("#saved") == "Every edit is saved"
        server.kill()
    labels = read_labels(tmp_path / "labels.csv")
    actions = labels.actions.sort_values("start")
    assert actions[["start", "end", "label"]].to_numpy().tolist() == [
        [1, 2.2, HTML],
        [2.2, 2.4, "=fit"],
        [4, 5.2, "=fit"],
    ]
    (stretch,) = parts_of(annotations_of(labels, {"worker": 600}))
    assert (stretch.start_s, stretch.end_s) == (0, 5.2)


def test_training_suggests_and_accepting_teaches_only_what_was_seen(page, film, tmp_path):
    for name in ("old", "new"):
        shutil.copy(film[0], tmp_path / f"{name}.mp4")
    path = tmp_path / "labels.csv"
    path.write_text("video;start;end;label;coder\n" + "".join(f"old;{s};{e};{x};B\n" for s, e, x in film[2]))
    with reviewing(tmp_path, "--labels", path, "--epochs", 80) as (_, address):
        page.goto(address)
        press(page, "r")
        page.wait_for_selector("#suggestions button", timeout=120_000)
        suggested = page.evaluate("pending()")
        assert [one["score"] for one in suggested] == sorted(one["score"] for one in suggested)
        assert {one["video"] for one in suggested} == {"new"}
        press(page, "j", "a")
        first = suggested[0]
        page.hover("#timeline", position=(edge := place_of(page, 0, first["end"] - 0.02)))
        page.mouse.down()
        page.hover("#timeline", position=edge | {"x": place_of(page, 0, first["end"] - 0.3)["x"]})
        page.mouse.up()
        press(page)
    labels = read_labels(path)
    assert labels.rows.coder[labels.rows.video == "old"].tolist() == ["B"] * len(film[2])
    (stretch,) = parts_of(annotations_of(labels.of(["new"]), {"new": 600}))
    assert (stretch.start_s, stretch.end_s) == (first["start"], first["end"])
    assert stretch.actions.end.tolist() == pytest.approx([first["end"] - 0.3], abs=0.05)
    assert hs.info(tmp_path / "labels-model")["task"] == "detection"
    assert ";" in (tmp_path / "labels-before-review-1.csv").read_text()


def test_edits_made_elsewhere_are_never_overwritten(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("video,start,end,label,note\na,1.0,2.0,x,keep\na,3.0,4.0,x,\n")
    file = LabelFile(path, Context())
    first, second = file.rows()
    path.write_text("video,start,end,label,note\na,1.0,2.0,x,keep\na,3.0,4.5,x,\nb,1.0,2.0,y,new\n")
    file.edit([first], [first.model_copy(update={"label": "z"}), Row(video="a", start=8, end=9, label="x")])
    with pytest.raises(hs.InputError, match="another tab or program"):
        file.edit([second], [])
    assert pd.read_csv(path).fillna("").to_numpy().tolist() == [
        ["a", 1, 2, "z", "keep"],
        ["a", 3, 4.5, "x", ""],
        ["b", 1, 2, "y", "new"],
        ["a", 8, 9, "x", ""],
    ]


def test_a_models_results_can_be_corrected_in_place(tmp_path):
    (path := tmp_path / "found.csv").write_text("video,start,end,label,score\na,1.0,2.0,x,0.5\n")
    LabelFile(path, Context()).edit([], [Row(video="a", start=8, end=9, label="x")])
    assert path.read_text().splitlines()[1:] == ["a,1.0,2.0,x,0.5", "a,8.0,9.0,x,"]
    assert hs.score(path, path)["mean_mAP"] == 1


def test_the_server_answers_only_its_own_page(film, tmp_path):
    with reviewing(film[0], "--labels", tmp_path / "labels.csv") as (_, address):
        url = urlsplit(address)

        def status(path, query=url.query, body=None, **headers):
            connection = http.client.HTTPConnection(url.netloc)
            connection.request(
                "POST" if body else "GET", f"{path}?{query}", body, {"Content-Type": "application/json", **headers}
            )
            return connection.getresponse().status

        edit = json.dumps({"remove": [], "add": [{"video": "worker", "start": 1, "end": 2, "label": "x"}]})
        assert url.hostname == "127.0.0.1"
        assert [status("/"), status("/video/0", Range="bytes=0-9")] == [200, 206]
        assert {status("/", ""), status("/video/0", "token=guess"), status("/edit", "", edit)} == {403}
        assert {
            status("/", Host=f"example.org:{url.port}"),
            status("/edit", body=edit, Origin="http://example.org"),
        } == {403}
        assert {status("/video/1"), status("/video/-1"), status("/labels.csv")} == {404}
        assert (
            status("/edit", body=edit.replace("2", "0")) == status("/edit", body=edit.replace("worker", "other")) == 409
        )
        assert not (tmp_path / "labels.csv").exists()
        assert status("/edit", body=edit) == 200


def test_labelled_all_is_about_rows_from_elsewhere(tmp_path):
    (tmp_path / "l.csv").write_text("video,start,end,label,reviewed\nold,200,202,x,\nnew,5,7,x,yes\n")
    file = LabelFile(tmp_path / "l.csv", Context())
    durations_s = {"old": 600, "new": 60}
    with pytest.raises(hs.InputError, match="--labelled"):
        file.annotations(durations_s, None)
    for_training = read_labels(file.annotations(durations_s, "all").table())
    coverage = annotations_of(for_training, durations_s).coverage
    assert {name: spans.tolist() for name, spans in coverage.items()} == {"old": [[0, 600]], "new": [[5, 7]]}
