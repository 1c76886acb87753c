import json
import pickle

import fuzzing
import numpy as np
import openpyxl
import pandas as pd
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st

import halfseen as hs
from halfseen.core.skeleton import skeleton
from halfseen.formats.labels import writing
from halfseen.formats.poses import read_poses, read_raw

pytestmark = pytest.mark.filterwarnings("ignore::halfseen.HalfseenWarning")
MAIN = ["video", "start", "end", "label"]


def test_every_label_format_gives_the_same_actions(tmp_path):
    for path in samples.write_labels(tmp_path):
        rows = hs.convert(path, fps=samples.FPS)
        assert rows[rows.label != "background"][MAIN].to_numpy().tolist() == samples.ACTIONS, path.name


def test_class_numbers_for_each_frame(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(3)[[0, 2, 2, 1]])
    np.save(tmp_path / "b.npy", [0, 2, 2, 1])
    assert hs.convert(tmp_path, fps=2)[MAIN].to_numpy().tolist() == [
        [name, *row] for name in "ab" for row in ([0, 0.5, "background"], [0.5, 1.5, "2"], [1.5, 2, "1"])
    ]


def test_every_pose_format_gives_the_same_people(tmp_path):
    for path in samples.write_poses(tmp_path / "in"):
        hs.convert(path, tmp_path / "out.npz", fps=samples.FPS, layout="COCO-17")
        poses = read_poses(tmp_path / "out.npz")
        assert poses.keypoints == pytest.approx(samples.KEYPOINTS, abs=1e-3), path.name
        assert (poses.confidence == 0.5).all() and poses.skeleton.name == "coco17" and poses.duration_s == 0.6


def test_a_sleap_project(tmp_path):
    import sleap_io

    mouse, video = sleap_io.Skeleton(["snout", "tail"]), sleap_io.Video("cam.mp4", open_backend=False)
    points = np.array([[1.0, 2.0], [np.nan, np.nan]])
    found = sleap_io.PredictedInstance.from_numpy(points, mouse, point_scores=np.array([0.75, 0]), score=1.0)
    sleap_io.save_slp(sleap_io.Labels([sleap_io.LabeledFrame(video, 2, [found])]), str(tmp_path / "cam.slp"))
    poses = read_poses(tmp_path / "cam.slp", fps=30)
    assert poses.skeleton.joints == ("snout", "tail")
    assert poses.confidence[:, 0].tolist() == [[0, 0], [0, 0], [0.75, 0]]


def test_ntu_files_and_splits(tmp_path):
    for name in ("S001C001P001R001A001", "S001C002P003R001A002", "S018C003P008R001A061"):
        poses = read_poses(samples.write_ntu(tmp_path / f"{name}.skeleton"))
    assert poses.keypoints.shape == (4, 2, 25, 3) and poses.timeline.rate_hz == 30
    assert poses.confidence[1, 0, :3].tolist() == [1, 0.5, 0] and not poses.confidence[0].any()
    subsets = {
        "xsub60-train": ["A001"],
        "xview60-train": ["A002"],
        "xsub120-train": ["A001", "A061"],
        "xset120-train": ["A061"],
    }
    assert {name: hs.convert(tmp_path, subset=name).label.tolist() for name in subsets} == subsets


def test_a_layout_is_never_guessed_and_a_pickle_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", keypoint=np.ones((1, 3, 25, 2)))
    with pytest.raises(hs.InputError, match=r"(?s)body25b or body25 or ntu25.*--fps"):
        read_poses(tmp_path / "a.npz")
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({}))
    with pytest.raises(hs.InputError, match="never from a pickle"):
        hs.info(tmp_path / "a.pkl")


def test_layouts_map_by_name(tmp_path):
    coco = read_poses(samples.write_poses(tmp_path)[-1], 10, "coco17")
    body = coco.as_layout(skeleton("body25"))
    assert body.keypoints[:, :, 4] == pytest.approx(coco.keypoints[:, :, 10])  # the right wrist
    assert body.keypoints[:, :, 8] == pytest.approx(coco.keypoints[:, :, 11:13].mean(2))
    assert not body.confidence[:, :, 19:].any()
    assert (body.as_layout(coco.skeleton).keypoints == coco.keypoints).all()


def test_a_state_that_never_stops_gets_no_end(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Time,Subject,Behavior,Status\n1,a,run,START\n2,a,run,START\n3,a,run,STOP\n4,b,run,START\n"
    )
    with pytest.warns(hs.HalfseenWarning, match="left out 2 state"):
        assert hs.convert(tmp_path / "t.csv")[["start", "end"]].to_numpy().tolist() == [[2, 3]]


TEXT = st.text("=+@'\",;é<>&-\n a1", min_size=1, max_size=8).filter(lambda text: text == text.strip() != "")
ROWS = st.lists(
    st.tuples(st.sampled_from(["a", "b.2"]), st.integers(0, 10**7), st.integers(0, 5000), TEXT, st.integers(0, 1000)),
    min_size=1,
    max_size=6,
    unique_by=lambda row: "".join(row[3].split()),
)


@pytest.mark.parametrize("suffix", writing.SUFFIXES)
@settings(max_examples=20)
@given(rows=ROWS)
def test_what_we_write_we_read_back(tmp_path_factory, suffix, rows):
    cells = [(video, ms / 1000, (ms + long) / 1000, label, score / 1000) for video, ms, long, label, score in rows]
    table, path = pd.DataFrame(cells, columns=[*MAIN, "score"]), tmp_path_factory.mktemp("out") / f"found{suffix}"
    for _ in range(2):  # results may replace results
        hs.convert(table, path)
    assert sorted(map(tuple, hs.convert(path).to_numpy())) == sorted(cells)


def test_other_programs_read_what_we_write(tmp_path):
    import pympi

    table = pd.DataFrame([("a", 1.5, 2.0, "=A1", 0.5), ("a", 1.75, 3.0, "=A1", 0.25)], columns=[*MAIN, "score"])
    hs.convert(table, tmp_path / "a.eaf")
    assert pympi.Elan.Eaf(tmp_path / "a.eaf").get_annotation_data_for_tier("=A1 2") == [(1750, 3000, "=A1")]
    hs.convert(table, tmp_path / "a.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx").active["D2"]
    assert (cell.value, cell.data_type) == ("=A1", "s")


def test_convert_spares_its_input_and_other_labels(tmp_path):
    paths = {path.name: path for path in samples.write_labels(tmp_path)}
    (tmp_path / "mine.csv").write_text("video,start,end,label\nother,1,2,x\n")
    for output in (paths["table.csv"], tmp_path / "mine.csv"):
        with pytest.raises(hs.InputError, match="would be lost"):
            hs.convert(paths["table.csv"], output)
    for _ in range(2):
        hs.convert(paths["table.csv"], tmp_path / "copy.csv")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", "[" * 10**5, "recursion limit"),
        ("a.eaf", "<a>" * 10**5, "levels of nesting"),
        ("a.json", json.dumps([{"image_id": 10**9, "keypoints": [1, 1, 1]}]), "frames, over the limit"),
        ("a.json", json.dumps([{"image_id": 1, "keypoints": [1, 1, 1]}] * 101), "101 people"),
        ("a.csv", "video,start,end,label\na,0,1e9,x", "over the limit of a week"),
    ],
    ids=range(5),
)
def test_input_past_a_limit_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(hs.InputError, match=cause):
        hs.info(tmp_path / name)


def test_damaged_files_raise_only_our_error(tmp_path):
    for path, read in fuzzing.seeds(tmp_path).items():
        content = path.read_bytes()
        assert not all([fuzzing.survives(path, read, content, seed) for seed in range(25)]) or path.name == "cam.txt"  # noqa: C419


def summary(rows):
    first = rows.sort_values("start", kind="stable").iloc[0]
    return (rows.end > rows.start).sum(), (rows.end == rows.start).sum(), [first.start, first.end, first.label]


@pytest.mark.parametrize(
    ("name", "subset", "expected"),
    [
        ("boris/test.boris", "observation #1", (4, 0, [3.3, 7.75, "s"])),
        ("boris/test.boris", "observation #2", (10, 8, [1.8, 8.125, "s"])),
        ("boris/aggregated.tsv", None, (10, 8, [1.8, 8.125, "s"])),
        ("boris/tabular.csv", None, (4, 0, [3.3, 7.75, "s"])),
        ("boris/tabular.tsv", None, (4, 0, [3.3, 7.75, "s"])),
        ("elan/video.eaf", "AU10", (7, 0, [0, 7.45, "AU10"])),
        ("elan/speech.eaf", None, (23, 0, [0.83, 5.2, "convo start"])),
        ("labelstudio/timeline_webhook.json", None, (2, 0, [0, 0.4, "Car"])),
    ],
)
def test_real_label_files(shared, name, subset, expected):
    assert summary(hs.convert(shared / "formats" / name, subset=subset)) == expected


def test_real_label_files_in_detail(shared):
    two_videos = hs.convert(shared / "formats/boris/test.boris", subset="observation #2")
    assert two_videos[two_videos.video == "video_test_25fps_360s"].start.min() == pytest.approx(227.765 - 179.96)
    with pytest.raises(hs.InputError, match="'s' was pressed 7 times"):
        hs.convert(shared / "formats/boris/test.boris", subset="live not paired")
    assert hs.info(shared / "formats/elan/video.eaf")["actions"] == 105
    assert hs.info(shared / "formats/elan/speech.eaf")["left_out"] == {"annotation(s) without times of their own": 20}


@pytest.mark.parametrize(
    ("name", "shape", "layout"),
    [
        ("openpose/cam1_json", (100, 3, 25, 2), None),
        ("alphapose/alphapose-results.json", (809, 2, 26, 2), None),
        ("mmpose/demo_3d.json", (5, 17, 17, 3), "h36m"),
        ("mmpose/inferencer_wholebody.json", (41, 1, 133, 2), None),
        ("deeplabcut/epm_mouse.csv", (200, 1, 25, 2), "custom"),
    ],
)
def test_real_pose_files(shared, name, shape, layout):
    raw = read_raw(shared / "formats" / name)
    assert raw.keypoints.shape == shape and hs.info(shared / "formats" / name)["layout"] == layout
    assert raw.confidence[:, 0].any(1).all() and raw.confidence.max() <= 1


def test_real_pose_files_in_detail(shared):
    two = read_poses(shared / "formats/openpose/cam1_json", 60, "body25b")
    assert two.confidence.any(2).sum(0).tolist() == [100, 100, 1]
    assert (two.confidence[two.confidence.any(2)] == 0).sum() == 399
    across = two.centres()[:, :2, 0]
    assert len(set(np.sign(across[:, 0] - across[:, 1]))) == 1
    mouse = read_poses(shared / "formats/deeplabcut/epm_mouse.csv", 25)
    assert mouse.keypoints[0, 0, 0] == pytest.approx([571.63, 128.82], abs=0.01)
    assert (mouse.confidence[:, 0, mouse.skeleton.joints.index("nose")] < 0.5).sum() == 153
    upright = read_poses(shared / "formats/mmpose/demo_3d.json", 25).keypoints[0, 0]
    assert upright[10, 1] > upright[0, 1] > upright[3, 1] >= 0
