import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

from halfseen import HalfseenWarning, InputError
from halfseen.formats.labels import Context, boris, read_labels

pytestmark = pytest.mark.filterwarnings("ignore::halfseen.HalfseenWarning")
ETHOGRAM = {"0": {"code": "dig", "type": "State event", "key": "d"}, "1": {"code": "bite", "type": "Point event"}}


def observation(times, files=("cam.mp4",), subject="", **others):
    events = [[time, subject, "dig", "", ""] for time in times]
    return {"file": {"1": files}, "media_info": {"length": dict.fromkeys(files, 60)}, "events": events} | others


@pytest.fixture
def project(tmp_path):
    def project(**observations):
        path = tmp_path / "study.boris"
        subjects = {"0": {"key": "1", "name": "m1", "description": "brown"}}
        path.write_text(
            json.dumps({"behaviors_conf": ETHOGRAM, "subjects_conf": subjects, "observations": observations})
        )
        return path

    return project


def spans(path, *others, subset=None, **context):
    actions = read_labels(path, subset, context=Context(**context)).actions
    return actions[["video", "start", "end", *others]].to_numpy().tolist()


def write(rows, path):
    path.write_text(boris.text(rows, {name: Path(f"{name}.mp4") for name in rows.video}, path))
    return json.loads(path.read_text())


def test_a_missing_press_spoils_only_its_own_observation(project):
    path = project(one=observation([1, 2, 5, 7, 8]), two=observation([1, 2], ["b.mp4"]))
    with pytest.raises(InputError, match=r"one, event 1.*one key press is missing"):
        read_labels(path)
    assert spans(path, subset="two") == [["b", 1, 2]]


def test_two_observations_of_one_video(project):
    with pytest.raises(InputError, match=r"two codings of cam.*--subset"):
        read_labels(project(one=observation([1, 5]), two=observation([1.5, 5])))
    path = project(one=observation([1, 5], subject="m1"), two=observation([1.5, 5], subject="m2"))
    assert spans(path, "subject", "person") == [["cam", 1, 5, "m1", "m1"], ["cam", 1.5, 5, "m2", "m2"]]


def test_an_observation_without_events_is_empty(project):
    path = project(one=observation([1, 2]), two=observation([], ["b.mp4"]))
    with pytest.warns(HalfseenWarning, match="no events, such as 'two'"):
        labels = read_labels(path)
    assert labels.whole and labels.rows.label.tolist() == ["dig", "background"] and labels.videos == ["cam", "b"]
    assert read_labels(path, context=Context(known={"cam": ("cam",)})).videos == ["cam"]
    assert not read_labels(project(one=observation([1, 2], **{"observation time interval": [0, 9]}))).whole


def test_a_compressed_project(project, tmp_path):
    (tmp_path / "study.boris.gz").write_bytes(gzip.compress(project(one=observation([1, 2])).read_bytes()))
    assert spans(tmp_path / "study.boris.gz") == [["cam", 1, 2]]


def test_creation_dates_as_offsets(project):
    dates = {"a.mp4": 1_700_000_000, "b.mp4": 1_700_000_500}
    one = observation([1_700_000_050, 1_700_000_503], [*dates], media_creation_date_as_offset=True)
    one["media_info"]["media_creation_time"] = dates
    assert spans(project(one=one)) == [["a", 50, 60], ["b", 0, 3]]


def test_pictures_are_frames(project):
    events = [[float("nan"), "", "dig", "", "", number, f"/shots/nest/{number}.jpg"] for number in (11, 31)]
    path = project(one={"type": "IMAGES", "file": {}, "directories_list": ["/shots/nest"], "events": events})
    assert spans(path, fps=10) == [["nest", 1, 3]]
    with pytest.raises(InputError, match="give --fps"):
        read_labels(path)


def test_times_go_by_the_first_frame_and_not_the_player(project):
    path = project(one=observation([0.5, 1, 1.5, 3, 5, 6]))
    assert spans(path, player_offset=lambda name: 2) == [["cam", 0, 1], ["cam", 3, 4]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (  # 8.9 lists its players in another way
            "Observation id,Source,Subject,Behavior,Behavior type,Start (s),Stop (s)\n"
            "o,player #1: /v/a.mp4; player #2: /v/side.mp4; ,,dig,STATE,1,2",
            [["a", 1, 2]],
        ),
        (  # no offset is stated, but the frame numbers show one of 100 s
            "Observation id,Source,Media duration (s),FPS,Subject,Behavior,Behavior type,Time,Image index\n"
            "o,player #1:a.mp4,600,25,,dig,START,101,25\no,player #1:a.mp4,600,25,,dig,STOP,102,50",
            [["a", 1, 2]],
        ),
        (  # each video has its own clock
            "Time,Media file path,Subject,Behavior,Status\n5,a.mp4,,dig,START\n8,a.mp4,,dig,STOP\n"
            "1,b.mp4,,dig,START\n6,b.mp4,,dig,STOP",
            [["b", 1, 6], ["a", 5, 8]],
        ),
    ],
)
def test_exports(tmp_path, content, expected):
    (tmp_path / "export.csv").write_text(content)
    assert spans(tmp_path / "export.csv") == expected


@pytest.mark.parametrize(
    ("times", "cause"), [([101, 102], "by an offset that the export lacks"), ([1, 2, 3], "one key press is missing")]
)
def test_an_export_that_cannot_be_placed(tmp_path, times, cause):
    rows = [f"o,player #1:a.mp4,60,,dig,{['START', 'STOP'][n % 2]},{time}\n" for n, time in enumerate(times)]
    header = "Observation id,Source,Media duration (s),Subject,Behavior,Behavior type,Time\n"
    (tmp_path / "export.csv").write_text(header + "".join(rows))
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path / "export.csv")


def test_people_are_subjects_and_corrections_win(tmp_path):
    rows = pd.DataFrame({"video": "cam", "start": [1, 2, 2.5], "end": 3, "label": "dig", "score": 0.5})
    written = write(rows.assign(person=[0, 0, None]), path := tmp_path / "found.boris")
    assert [one["name"] for one in written["subjects_conf"].values()] == ["0", "0 overlap 1"]
    assert read_labels(path).rows.person.fillna("").tolist() == [0, 0, ""]
    for event in written["observations"]["cam"]["events"]:
        if event[1] == "0":
            event[1:] = "left worker", "dig", "fast", f"checked {event[4]} twice"
    path.write_text(json.dumps(written))
    assert spans(path, "person", "modifier", "score", "comment")[0][3:] == ["left worker", "fast", 0.5, "checked twice"]


def test_an_observation_has_the_keys_that_boris_plays_it_by(tmp_path):
    rows = pd.DataFrame({"video": ["cam"], "start": 1, "end": 2, "label": "dig"})
    one = write(rows, tmp_path / "found.boris")["observations"]["cam"]
    assert one["close_behaviors_between_videos"] is False and one["independent_variables"] == {}


def test_writing_back_keeps_the_rest_of_a_project(project):
    coded = observation([106, 108], subject="m1", description="day 1", **{"time offset": 100})
    before = json.loads((path := project(one=coded, two=observation([1, 2], ["b.mp4"]))).read_text())
    corrected = read_labels(path, "one").rows.assign(end=9)
    found = pd.DataFrame({"video": ["c"], "start": 1, "end": 2, "label": "Eat"})
    for _ in range(2):
        after = write(pd.concat([corrected, found]), path)
    assert list(after["observations"]) == ["one", "two", "c"]
    assert after["observations"]["one"]["events"] == [[106, "m1", "dig", "", ""], [109, "m1", "dig", "", ""]]
    assert after["observations"]["one"]["description"] == "day 1"
    assert after["observations"]["two"] == before["observations"]["two"]
    assert after["subjects_conf"] == before["subjects_conf"]
    assert after["behaviors_conf"].items() >= ETHOGRAM.items() and after["behaviors_conf"]["2"]["code"] == "Eat"


def test_a_project_that_is_all_ours_is_replaced(tmp_path):
    for name in "ab":
        written = write(pd.DataFrame({"video": [name], "start": 1, "end": 2, "label": name}), tmp_path / "found.boris")
    assert list(written["observations"]) == ["b"] and len(written["behaviors_conf"]) == 1
