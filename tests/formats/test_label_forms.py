"""Tables as people keep them, and the files of other annotation tools."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from halfseen import HalfseenWarning, InputError
from halfseen.core.errors import Problems
from halfseen.formats import spreadsheet
from halfseen.formats.labels import Context, read_labels, read_names

pytestmark = pytest.mark.filterwarnings("ignore::halfseen.HalfseenWarning")
FILMED = {
    "known": {"cam": ("cam",), "Line 2 (1)": ("Line 2 (1)",)},
    "frame_times_s": lambda name: np.arange(251) / 25 if name == "cam" else None,
    "durations": {"cam": 10.0}.get,
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="cam.csv", subset=None, **context):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_labels(tmp_path / name, subset, context=Context(**context))

    return read


def spans(labels, *others):
    return labels.actions[["start", "end", "label", *others]].to_numpy().tolist()


def lines(header, rows):
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        "time,action,kind\n2,dig,Begin\n3,bite,point\n7,dig,End\n",
        "time;action;kind\n0:07;Dig;off\n0:02;dig;on\n0:03;bite;\n",  # out of order
        "frame,label,event\n20,dig,start\n30,bite,point\n70,dig,stop\n",
        "Trial time,Recording time,Behavior,Event\ns,s,,\n2,0,dig,state start\n3,1,bite,point\n7,5,dig,state stop",
        "Time_Relative_sf,Behavior,Event_Type\n2,dig,State start\n3,bite,State point\n7,dig,State stop\n",
        "time,duration,label\n2,5,dig\n3,0,bite\n",
        "start_frame end_frame label\n20 70 dig\n30  30 bite \n",
    ],
)
def test_starts_and_stops_make_actions(read, content):
    assert spans(read(content, fps=10)) == [[2, 7, "dig"], [3, 3, "bite"]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("soon,x,start", "is not a time"), ('"1,210",x,start', "decimals or thousands"), ("3,x,strat", "not start, stop")],
)
def test_a_faulty_press_is_reported_and_not_left_out(read, row, cause):
    with pytest.raises(InputError, match=f"line 4.*{cause}"):
        read(f"time,label,status\n1,x,start\n2,x,stop\n{row}\n1300,x,stop")


def test_frames_that_stop_early_are_not_the_whole_recording(read):
    assert read("dig\n" * 250, "cam.txt", **FILMED).whole
    assert not read("dig\n" * 100, "cam.txt", **FILMED).whole


def test_each_subject_and_video_has_its_own_presses(read):
    rows = ["a,1,m1,dig,START", "a,2,m2,dig,START", "b,2,m1,dig,START", "a,3,m2,dig,STOP", "a,4,m1,dig,STOP"]
    labels = read(lines("video,Time,Subject,Behavior,Status", rows))
    assert spans(labels, "video", "person") == [[1, 4, "dig", "a", "m1"], [2, 3, "dig", "a", "m2"]]
    assert sum(labels.left_out.values()) == 1


@pytest.mark.parametrize("rate", [30, 5, 0.2])
def test_steady_samples_make_actions(read, rate):
    labels = read(lines("time,label", (f"{n / rate:.2f},{'dig' if n < 12 else 'eat'}" for n in range(30))))
    assert labels.rows.label.tolist() == ["dig", "eat"] and labels.whole
    assert labels.rows[["start", "end"]].to_numpy() * rate == pytest.approx(np.array([[0, 12], [12, 30]]), abs=0.3)


def test_a_gap_in_the_samples_parts_an_action(read):
    labels = read(lines("time,label", (f"{n / 10},dig" for n in [*range(10, 20), *range(40, 50)])))
    assert spans(labels) == [[1, 2, "dig"], [4, 5, "dig"]] and not labels.whole


@pytest.mark.parametrize("times", [range(0, 40, 2), [n * 30 + n % 3 for n in range(20)], [0.1, 0.2, 0.3]])
def test_point_events_stay_points(read, times):
    assert spans(read(lines("time,label", (f"{t},cycle" for t in times)))) == [[t, t, "cycle"] for t in times]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("dig,step", "{dig:d},{step:d}"),
        (",dig,step", "{n},{dig},{step}"),  # as pandas saves it
        ("Study 4\nTime (ms);dig;step", "{n}00;{dig:d};{step:d}"),
        ("frame\tdig\tstep", "{n}\t{dig:d}\t{step:d}"),
    ],
)
def test_a_column_of_flags_for_each_class(read, header, row):
    labels = read(lines(header, (row.format(n=n, dig=10 <= n < 30, step=20 <= n < 40) for n in range(50))), fps=10)
    assert spans(labels) == [[1, 3, "dig"], [2, 4, "step"]] and labels.whole


@pytest.mark.parametrize("row", ["0,1", "0 1 0", "a;b"])
def test_rows_of_several_cells_are_never_class_names(read, row):
    with pytest.raises(InputError, match="no header row"):
        read(f"{row}\n" * 20, "cam.txt", fps=10)


def test_bare_actions_need_a_header_or_a_rate(read):
    with pytest.raises(InputError, match="`start_frame end_frame label`"):
        read("10 20 G1 \n20 50 G5\n", "cam.txt")
    assert spans(read("10 20 G1 \n20 50 G5\n", "cam.txt", labels_fps=10)) == [[1, 2, "G1"], [2, 5, "G5"]]


@pytest.mark.parametrize(
    ("code", "fps", "seconds"),
    [("00:01:02:12", 24, 62.5), ("00:10:00;00", 30000 / 1001, 599.9994), ("00:10:00:00", 30000 / 1001, 600.6)],
)
def test_timecodes(read, code, fps, seconds):
    assert read(f"start,end,label\n0,{code},x", fps=fps).rows.end[0] == pytest.approx(seconds)


def test_a_timecode_needs_a_rate_that_it_fits(read):
    with pytest.raises(InputError, match="give --fps"):
        read("start,end,label\n0,00:00:01:29,x")
    with pytest.raises(InputError, match="is not a time"):
        read("start,end,label\n0,00:00:01:29,x", fps=25)


@pytest.mark.parametrize(("heading", "cells"), [("Score", "good poor"), ("Score", "4 2"), ("score", "A B")])
def test_grades_are_the_users_own(read, heading, cells):
    rows = read(lines(f"start,end,label,{heading}", (f"1,2,x,{cell}" for cell in cells.split()))).rows
    assert "score" not in rows and rows.Score.tolist() == cells.split()


def test_a_models_score_is_read_under_any_case(read):
    assert read("start,end,label,Score\n1,2,x,0.25").rows.score.tolist() == [0.25]


@pytest.mark.parametrize("rows_before", [0, 12_000])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["взять винт", "проверка"]),
        ("cp932", ["ねじ締め", "検査"]),
        ("cp1250", ["łączenie", "śruba"]),
        ("cp1252", ["lösen", "Größe prüfen"]),
        ("cp1252", ["prendre pièce", "visser", "attendre", "serrer la vis"]),
        ("utf-8", ["é"]),
    ],
)
def test_code_pages_however_long_the_table(read, encoding, words, rows_before):
    rows = [f"cam,{n}.25,{n}.75,pick" for n in range(rows_before)] + [f"cam,1,2,{word}" for word in words]
    assert read(lines("video,start,end,label", rows).encode(encoding)).rows.label.tolist()[rows_before:] == words


def test_a_given_encoding_wins(read):
    content = "start,end,label\n1,2,lösen".encode("cp850")
    assert spans(read(content, encoding="cp850")) == [[1, 2, "lösen"]]
    for encoding, cause in {"utf-8": "not utf-8 text", "klingon": "--encoding is", "hex": "--encoding is"}.items():
        with pytest.raises(InputError, match=cause):
            read(content, encoding=encoding)


def test_files_are_marked_as_utf8_for_excel_and_pipes_are_not(tmp_path):
    table = pd.DataFrame({"video": ["a"], "label": "lösen"})
    spreadsheet.write(table, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == b"\xef\xbb\xbf" + spreadsheet.text(table).encode()
    assert spreadsheet.text(table) == "video,label\na,lösen\n"


def test_underscores_and_hyphens_make_no_new_class(read):
    labels = ["swipe_left", "swipe_left", "Swipe left", "swipe-left", "tilt 1", "tilt -1"]
    assert read(lines("start,end,label", (f"1,2,{x}" for x in labels))).rows.label.tolist() == [
        *["swipe_left"] * 4,
        *labels[4:],
    ]


def test_class_numbers_take_names(tmp_path):
    np.save(path := tmp_path / "cam.npy", [0, 0, 2, 1])
    (tmp_path / "mapping.txt").write_text("1 SIL\n0 cut\n2 pour milk\n")
    for classes in (["cut", "background", "pour milk"], "cut, none, pour milk", tmp_path / "mapping.txt"):
        assert spans(read_labels(path, context=Context(1, classes=classes))) == [[0, 2, "cut"], [2, 3, "pour milk"]]
    with pytest.warns(HalfseenWarning, match=r"2 frame\(s\) of class 0.*--classes"):
        assert spans(read_labels(path, context=Context(1))) == [[2, 3, "2"], [3, 4, "1"]]
    with pytest.raises(InputError, match="no name for class 2"):
        read_labels(path, context=Context(1, classes="a,b"))


def test_labels_may_count_frames_at_their_own_rate(read):
    content = "video,start_frame,end_frame,label\ncam,10,50,x"
    assert spans(read(content, **FILMED)) == [[0.4, 2, "x"]]
    assert spans(read(content, fps=25, labels_fps=10, **FILMED)) == [[1, 5, "x"]]
    with pytest.raises(InputError, match="--labels-fps"):
        read(content, fps=10, **FILMED)
    with pytest.raises(InputError, match=r"no input is named 'camm' \(did you mean 'cam'"):
        read(content.replace("cam", "camm"), **FILMED)


@pytest.mark.parametrize("times", ["1000,2500", "14:03:10,14:03:15", "9,10.6", "10,10.2"])
def test_times_must_fit_the_recording(read, tmp_path, times):
    with pytest.raises(InputError, match=r"line 3 \(cam\).*past the recording's end at 10.0 s"):
        read(f"video,start,end,label\ncam,9,10.4,x\ncam,{times},x\nother,{times},x", **FILMED)
    labels = read_labels(tmp_path / "cam.csv", problems=(problems := Problems()), context=Context(**FILMED))
    assert len(problems) == 1 and labels.rows.start.isna().tolist() == [False, True, False]


def test_two_coders_of_one_recording(read, tmp_path):
    content = "video,start,end,label,Observer\na,1,5,x,Coder 1\na,2,6,x,Coder 2\nb,1,5,x,Coder 1\n"
    with pytest.raises(InputError, match=r"two codings of a.*--subset 'Coder 1'"):
        read(content)
    assert read(content, subset="*1").videos == ["a", "b"]
    assert len(read(content.replace("2,6", "5,9")).rows) == 3  # they shared the work
    (tmp_path / "both").mkdir()
    for name in "12":
        (tmp_path / f"both/{name}.csv").write_text("video,start,end,label\na,1,5,x")
    with pytest.raises(InputError, match="two codings of a"):
        read_labels(tmp_path / "both")


def test_recordings_may_be_named_by_a_list(tmp_path):
    for names in (["cam"], ("cam.mp4",), pd.Series([tmp_path / "cam.mp4"], [7]), np.array(["cam"])):
        assert read_names(names, Context(**FILMED)).videos == ["cam"]
    with pytest.raises(InputError, match="a path or a DataFrame"):
        read_labels(["cam"])


def test_label_studio_rates_and_names(read):
    value = {"ranges": [{"start": 51, "end": 100}], "timelinelabels": ["x"]}
    tasks = [
        {
            "data": {"video": f"/data/upload/4/89abcdef-{name}.mp4", **rate},
            "annotations": [{"result": [{"value": value}]}],
        }
        for name, rate in {"Line_2_1": {"frameRate": "50"}, "cam": {}}.items()
    ]
    labels = read(json.dumps(tasks), "export.json", fps=25, **FILMED)
    assert spans(labels, "video") == [[1, 2, "x", "Line 2 (1)"], [2, 4, "x", "cam"]]
    twice = [{"video": "cam.mp4", "id": 1, "steps": [value | {"timelinelabels": [x]}]} for x in "xy"]
    assert spans(read(json.dumps(twice), "min.json", fps=25)) == [[2, 4, "y"]]


def test_via_boxes_and_unnamed_timelines_are_no_actions(read):
    project = {
        "attribute": {"1": {"aname": "Group"}, "2": {"aname": "Remark"}, "3": {"aname": "Activity"}},
        "file": {"1": {"fname": "cam.mp4"}},
        "view": {"1": {"fid_list": [1]}},
        "metadata": {
            "a": {"vid": 1, "z": [1, 2], "av": {"1": "_DEFAULT", "2": "slow", "3": "lift"}},
            "b": {"vid": 1, "z": [3], "xy": [2, 1, 1, 5, 5], "av": {"2": "crate"}},
            "c": {"vid": 1, "z": [4, 5], "av": {"1": "_DEFAULT"}},
        },
    }
    assert spans(read(json.dumps(project), "via.json")) == [[1, 2, "lift"]]


def test_cvat_tags_and_attributes(read, tmp_path):
    images = "".join(f'<image id="{n}"><tag label="dig"/><box label="mouse"/></image>' for n in (10, 15, 30))
    meta = "<meta><task><source>cam.mp4</source><frame_filter>step=5</frame_filter></task></meta>"
    with zipfile.ZipFile(tmp_path / "task.zip", "w") as archive:
        archive.writestr("annotations.xml", f"<annotations>{meta}{images}</annotations>")
    assert spans(read_labels(tmp_path / "task.zip", context=Context(10))) == [[1, 2, "dig"], [3, 3.5, "dig"]]
    boxes = "".join(
        f'<box frame="{n}" outside="{int(n == 4)}"><attribute name="action">{x}</attribute></box>'
        for n, x in enumerate(["none", "lift", "lift", "drop", "drop"])
    )
    labels = read(f'<annotations><track id="3" label="worker">{boxes}</track></annotations>', "cam.xml", fps=1)
    assert spans(labels, "person") == [[1, 3, "lift", "worker 3"], [3, 4, "drop", "worker 3"]]
