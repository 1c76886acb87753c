import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest

import halfseen as hs
from halfseen.formats import spreadsheet
from halfseen.formats.labels import elan, read_labels, writing

pytestmark = pytest.mark.filterwarnings("ignore::halfseen.HalfseenWarning")
MAIN = ["video", "start", "end", "label"]
ROW = pd.DataFrame([("cam", 1.0, 2.0, "lift")], columns=MAIN)


def cells(rows):
    return sorted(rows[MAIN].fillna(-1).to_numpy().tolist())


@pytest.mark.parametrize("suffix", writing.SUFFIXES)
def test_background_comes_back_and_is_no_action(tmp_path, suffix):
    timed = [("a", 1, 2, "lift"), ("a", 3, 9, "background"), ("b", 0, 4, "background"), ("c", 1, 2, "lift")]
    rows = pd.DataFrame([*timed, *((name, None, None, "background") for name in "cd")], columns=MAIN)
    hs.convert(rows, path := tmp_path / f"found{suffix}")
    assert cells(hs.convert(path)) == cells(rows)
    if suffix == ".boris":
        assert [one["code"] for one in json.loads(path.read_text())["behaviors_conf"].values()] == ["lift"]
    if suffix == ".eaf":
        assert [one.text for one in ElementTree.parse(path / "a.eaf").iter("ANNOTATION_VALUE")] == ["lift"]
    if suffix == ".vtt":
        assert (path / "a.vtt").read_text().count("-->") == 1


@pytest.fixture(scope="module")
def late_video(tmp_path_factory):
    """Its sound starts 2 s before its picture."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    path = tmp_path_factory.mktemp("late") / "cam.mp4"
    command = "ffmpeg -v error -f lavfi -i sine=d=6 -itsoffset 2 -f lavfi -i color=s=64x64:d=4 -fps_mode passthrough"
    subprocess.run([*command.split(), path], check=True)
    return path


@pytest.mark.parametrize(
    ("suffix", "shown"), [(".boris", '[3.0, "", "lift"'), (".eaf", 'TIME_VALUE="3000"'), (".vtt", "00:00:03.000 -->")]
)
def test_other_tools_get_their_players_times(tmp_path, late_video, suffix, shown):
    hs.convert(ROW, path := tmp_path / f"cam{suffix}", late_video)
    assert shown in path.read_text()
    assert cells(hs.convert(path, videos=late_video)) == cells(hs.convert(path)) == cells(ROW)


def test_a_players_times_are_taken_from_the_first_frame(tmp_path, late_video):
    (tmp_path / "cam.vtt").write_text("WEBVTT\n\n00:03.000 --> 00:04.000\nlift\n")
    assert cells(hs.convert(tmp_path / "cam.vtt", videos=late_video)) == cells(ROW)


def test_elan_gets_paths_as_they_are(tmp_path, late_video):
    (tmp_path / "my videos").mkdir()
    video = Path(shutil.copy(late_video, tmp_path / "my videos/café 50%.mp4"))
    link = ElementTree.fromstring(elan.text(ROW, "cam", video, tmp_path / "coded/cam.eaf")).find(".//MEDIA_DESCRIPTOR")
    assert link.get("MEDIA_URL") == f"file://{video}"
    assert link.get("RELATIVE_MEDIA_URL") == "../my videos/café 50%.mp4"


@pytest.fixture
def book(tmp_path):
    sheets = {
        "Notes": [["Total", "=1+1"]],
        "a": [["Monday"], ["start", "end", "label"], [1, 2, "lift"]],
        "b": [["start", "end", "label"], [3, 4, "drop"]],
    }
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(tmp_path / "study.xlsx")
    return tmp_path / "study.xlsx"


def sheets_of(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def test_an_edit_goes_back_to_its_own_sheets(book):
    spreadsheet.write(edited := read_labels(book).rows.assign(end=5), book)
    after = sheets_of(book)
    assert after["Notes"] == [("Total", "=1+1")] and after["a"][0][0] == "Monday"
    assert after["b"] == [tuple(MAIN), ("b", 3, 5, "drop")]
    assert cells(read_labels(book).rows) == cells(edited)


def test_new_rows_leave_several_sheets_of_labels_alone(book):
    before = sheets_of(book)
    for overwrite in (True, False):
        hs.convert(ROW, book, overwrite=overwrite)
        assert sheets_of(book) == before | {"halfseen": [tuple(MAIN), ("cam", 1, 2, "lift")]}


def test_a_boris_project_keeps_its_ethogram(tmp_path):
    ethogram = {"0": {"code": "rest", "type": "State event", "key": "r"}}
    (path := tmp_path / "study.boris").write_text(json.dumps({"behaviors_conf": ethogram, "observations": {}}))
    for overwrite in (True, False):
        hs.convert(ROW, path, overwrite=overwrite)
        assert json.loads(path.read_text())["behaviors_conf"]["0"] == ethogram["0"]
        assert cells(hs.convert(path)) == cells(ROW)
