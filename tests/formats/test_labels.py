import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from halfseen import InputError
from halfseen.formats import spreadsheet
from halfseen.formats.labels import read_labels

CLEAN = "video,start,end,label\n007,1.5,62.25,café\n"


def rows(path):
    return read_labels(path).rows[["video", "start", "end", "label"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "Clip name|Behaviour|Onset [ms]|Duration [ms]\n007.avi|café|1500|60750".encode(),
        "sep=;\nVideoFile;StartTime;StopTime;Step\n007;1,5 s;62,25 s;café".encode(),
        "video,from (min),to (min),activity\n007,0.025,1.0375,café".encode(),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        "video;start;end;label\n007;1,5;62,25;café\n;;;\n".encode(),
        "Line 3 study\n\nLabel\tEnd (s)\tStart time\tFile\n café \t1:02.25\t00:00:01.5\tC:\\films\\007.MP4\n".encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "labels.csv").write_bytes(content)
    assert rows(tmp_path / "labels.csv") == [["007", 1.5, 62.25, "café"]]


def test_every_fault_is_reported_with_its_line(tmp_path):
    (tmp_path / "l.csv").write_text('video,start,end,label\n\na,5,4,x\na,1,2,"two\nlines"\nb,soon,4,x\nb,1,2,\n')
    with pytest.raises(InputError) as error:
        read_labels(tmp_path / "l.csv")
    assert len(error.value.problems) == 3
    for words in ("line 3 (a): the end 4 is before", "line 6 (b): the start 'soon'", "line 7 (b): the label is blank"):
        assert words in str(error.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        ("video,start_frame,end_frame,label\na,1,2,x", "give --fps"),
        ("video,start,label\na,1,x", "the end or duration"),
        ("video,start (ms),end (ms),label\na,900,1.200,x", "decimals or thousands"),
        ('video,start,end,label\na,998,"1,002",x', "decimals or thousands"),
        ("video,start,end,label\na,1,,x", "the end '' is not a time"),
        ("video,start,end,label\na,1,5,2,5,x", "6 cells under 4 headings"),
        ('video,start,end,label\na,1,2,"x\nb,1,2,y', "quotation marks"),
        ("video,start,end,action,class\na,1,2,x,y", "could each be the label"),
        ("video,start,end,label\nmon/a.mp4,1,2,x\ntue/a.mp4,1,2,x\na,1,2,x", "line 4.*more than one folder"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, content, cause):
    (tmp_path / "l.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path / "l.csv")


def test_case_and_spaces_make_no_new_class():
    labels = ["pick up", "Pick  Up.", "pick up", "NA", "Background"]
    table = pd.DataFrame({"video": "a.1", "start": 0, "end": 1, "label": labels})
    assert read_labels(table).actions.label.tolist() == ["pick up"] * 3 + ["NA"]
    assert read_labels(table).videos == ["a.1"]


@given(st.text("=+-@'\",;é a", min_size=1).map(str.strip).filter(bool))
def test_any_label_is_written_as_text_and_read_back(tmp_path_factory, label):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    spreadsheet.write(pd.DataFrame({"video": ["a"], "start": 0.0, "end": 1.0, "label": label}), path)
    assert rows(path) == [["a", 0, 1, label]]
    assert pd.read_csv(path).label[0][0] not in "=+-@"


def test_activitynet_subsets_and_empty_videos(tmp_path):
    database = {
        "a": {"subset": "Test", "annotations": [{"label": "x", "segment": ["1", 2]}]},
        "b": {"subset": "Test", "annotations": []},
        "c": {"subset": "Validation", "annotations": [{"label": "y", "segment": [1, 2]}]},
    }
    (tmp_path / "t.json").write_text(json.dumps({"database": database}))
    labels = read_labels(tmp_path / "t.json", "test")
    assert labels.videos == ["a", "b"]
    assert labels.actions[["start", "end", "label"]].to_numpy().tolist() == [[1, 2, "x"]]
    with pytest.raises(InputError, match=r"no subset 'train'.*Validation"):
        read_labels(tmp_path / "t.json", "train")
