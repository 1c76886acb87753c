"""Pose files as other tools write them. Two animals walk in straight lines."""

import json
import pickle

import h5py
import numpy as np
import pytest

import halfseen as hs
from halfseen.core.layouts import LAYOUTS
from halfseen.core.skeleton import skeleton_of
from halfseen.formats.catalogue import Catalogue
from halfseen.formats.poses import read_poses, write_poses
from halfseen.formats.video import write_video

NAMES = ("weiß", "NA")
JOINTS = ("snout", "tail", "ear")
FRAME, ANIMAL, JOINT, AXIS = np.indices((5, 2, 3, 2))
POINTS = 1.0 + FRAME + 100 * ANIMAL + 10 * JOINT + 40 * AXIS
SCORES = 0.5 + JOINT[..., 0] / 8
TRIPLES = np.concatenate([POINTS, SCORES[..., None]], -1)
COLUMNS = [("net", name, joint, coord) for name in NAMES for joint in JOINTS for coord in ("x", "y", "likelihood")]


def deeplabcut_table(path, triples=TRIPLES):
    """As DataFrame.to_hdf(format="table") lays it out."""
    records = np.zeros(5, [("index", "<i8"), ("values_block_0", "<f8", (len(COLUMNS),))])
    records["index"] = range(5)
    records["values_block_0"] = triples.reshape(5, -1)
    with h5py.File(path, "w") as file:
        file["df_with_missing/table"] = records
        file["df_with_missing/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(COLUMNS, 0))


def deeplabcut_fixed(path):
    """As DataFrame.to_hdf lays it out by default."""
    with h5py.File(path, "w") as file:
        group = file.create_group("tracks")
        group.attrs.update(nblocks=1, block0_items_nlevels=4)
        group["axis1"] = np.arange(5)
        group["block0_values"] = TRIPLES.reshape(5, -1)
        for level, names in enumerate(zip(*COLUMNS, strict=True)):
            levels, labels = np.unique(np.char.encode(names, "utf-8"), return_inverse=True)
            group[f"block0_items_level{level}"] = levels
            group[f"block0_items_label{level}"] = labels


def deeplabcut_csv(path):
    header = zip(("scorer", "individuals", "bodyparts", "coords"), *COLUMNS, strict=True)
    rows = [*header, *([frame, *values.ravel()] for frame, values in enumerate(TRIPLES))]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), "utf-8")


def sleap(path, **options):
    sleap_io = pytest.importorskip("sleap_io")
    body = sleap_io.Skeleton(list(JOINTS))
    video = sleap_io.Video("cam.mp4", open_backend=False)
    tracks = [sleap_io.Track(name) for name in NAMES]

    def instance(frame, animal):
        return sleap_io.PredictedInstance.from_numpy(
            POINTS[frame, animal], body, point_scores=SCORES[frame, animal], score=1.0, track=tracks[animal]
        )

    labels = sleap_io.Labels([sleap_io.LabeledFrame(video, n, [instance(n, 0), instance(n, 1)]) for n in range(5)])
    save = {".h5": sleap_io.save_analysis_h5, ".csv": sleap_io.save_csv, ".slp": sleap_io.save_slp}[path.suffix]
    save(labels, str(path), **options)


def coco(path, triples=TRIPLES):
    people = [
        {"image_id": frame, "track_id": name, "keypoints": triples[frame, animal].ravel().tolist()}
        for frame in range(5)
        for animal, name in enumerate(NAMES)
    ]
    images = [{"id": frame, "file_name": f"cam/{frame:06}.jpg"} for frame in range(5)]
    path.write_text(json.dumps({"images": images, "annotations": people, "categories": [{"keypoints": JOINTS}]}))


@pytest.mark.parametrize(
    ("name", "write", "options"),
    [
        ("camDLC_resnet50_el.h5", deeplabcut_table, {}),
        ("camDLC_resnet50_el.h5", deeplabcut_fixed, {}),
        ("camDLC_resnet50_el.csv", deeplabcut_csv, {}),
        ("labels.v001.000_cam.analysis.h5", sleap, {}),
        ("labels.v001.012_cam.analysis.h5", sleap, {"preset": "standard"}),
        ("cam.analysis.h5", sleap, {"frame_dim": 2, "track_dim": 3, "node_dim": 0, "xy_dim": 1}),
        ("cam.mp4.predictions.000_cam.analysis.csv", sleap, {}),
        ("cam.mp4.predictions.slp", sleap, {}),
        ("cam.json", coco, {}),
    ],
)
def test_each_format_gives_the_same_named_animals(tmp_path, name, write, options):
    write(tmp_path / name, **options)
    assert hs.info(tmp_path / name)["kind"] == "poses"
    read = Catalogue(pose=tmp_path, pose_fps=10).own_poses("cam", None)
    write_poses(read, tmp_path / "ours.npz")
    for poses in (read, read_poses(tmp_path / "ours.npz")):
        assert poses.names == NAMES and sorted(poses.skeleton.joints) == sorted(JOINTS)
        poses = poses.as_layout(skeleton_of(JOINTS))  # SLEAP's CSV has them in alphabetical order
        assert np.array_equal(poses.keypoints, POINTS) and np.array_equal(poses.confidence, SCORES)


def test_a_pickle_in_a_table_is_never_run(tmp_path):
    deeplabcut_table(tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        makes_a_folder = f"cos\nmkdir\n(V{(tmp_path / 'made').as_posix()}\ntR.".encode()
        file["df_with_missing/table"].attrs["values_block_0_kind"] = np.bytes_(makes_a_folder)
    with pytest.raises(hs.InputError, match="columns are not DeepLabCut's"):
        read_poses(tmp_path / "a.h5", 10)
    assert not (tmp_path / "made").exists()


def test_filtered_tracks_stand_for_their_raw_twins(tmp_path):
    deeplabcut_csv(tmp_path / "camDLC_net.csv")
    deeplabcut_table(tmp_path / "camDLC_net.h5")
    deeplabcut_table(tmp_path / "camDLC_net_filtered.h5", TRIPLES + np.array([7, 7, 0]))
    (tmp_path / "camDLC_net_filtered_skeleton.csv").write_text("scorer,snout_tail\ncoords,length\n0,1\n")
    for places in (tmp_path, sorted(tmp_path.glob("*.h5"))):
        with pytest.warns(hs.HalfseenWarning, match="filtered copy is used"):
            assert np.array_equal(Catalogue(pose=places, fps=10).own_poses("cam", None).keypoints, POINTS + 7)


def test_sleap_may_stop_at_the_last_frame_with_an_animal(tmp_path):
    sleap(tmp_path / "labels.v001.000_cam.analysis.h5")
    write_video(tmp_path / "cam.mp4", np.zeros((50, 16, 16, 3), np.uint8), 10)
    catalogue = Catalogue(tmp_path, tmp_path)
    with pytest.warns(hs.HalfseenWarning, match="stop at 0.5 s of 5.0 s"):
        poses = catalogue.own_poses("cam", catalogue.video("cam"))
    assert poses.confidence.any((1, 2)).tolist() == [True] * 5 + [False] * 45 and poses.names == NAMES


@pytest.mark.parametrize(("flags", "confidence"), [([0, 1, 1], [0, 1, 1]), ([0, 1, 2], [0, 0.5, 1])])
def test_posetrack_flags_are_not_cocos(tmp_path, flags, confidence):
    triples = TRIPLES.copy()
    triples[..., 2] = flags
    coco(tmp_path / "a.json", triples)
    assert (read_poses(tmp_path / "a.json", 10).confidence == confidence).all()


def mmpose(path, people, about=None):
    """`people` has, for each frame, each person's track id and joints."""
    frames = [
        {"frame_id": n + 1, "instances": [{"track_id": track, "keypoints": one.tolist()} for track, one in own]}
        for n, own in enumerate(people)
    ]
    path.write_text(json.dumps({"meta_info": about or {"dataset_name": "h36m"}, "instance_info": frames}))
    return read_poses(path, 10)


def test_mmposes_halpe26(tmp_path):
    names = [name.replace("foot", "big_toe").replace("mid_hip", "hip") for name in LAYOUTS["halpe26"]]
    about = {"dataset_name": "custom", "keypoint_id2name": dict(enumerate(names))}
    poses = mmpose(tmp_path / "a.json", [[(None, np.ones((26, 2)))]], about)
    assert poses.skeleton.name == "halpe26" and poses.names == ()
    assert poses.as_layout(skeleton_of(names)).confidence.all()  # for a model that knows them by MMPose's names


def test_a_track_keeps_its_name_and_place_to_itself(tmp_path):
    body = np.ones((17, 2))
    poses = mmpose(tmp_path / "a.json", [[(7, body)], [(7, body), (-1, 9 * body)], [(3, body)]])
    assert poses.names == ("7", "3", "untracked 1")
    assert poses.confidence.any(2).tolist() == [[True, False, False], [True, False, True], [False, True, False]]
    scraps = mmpose(tmp_path / "b.json", [[(track, body)] for track in range(200)])
    assert scraps.names == () and scraps.confidence.shape[:2] == (200, 1)


def test_twelve_people_without_identities_are_linked(tmp_path):
    rng = np.random.default_rng(0)
    starts = np.array([[100 + 90 * (n % 6), 100 + 150 * (n // 6)] for n in range(12)])
    walks = starts + rng.normal(0, 2, (40, 12, 2)).cumsum(0)
    truth = walks[:, :, None] + rng.uniform(-40, 40, (17, 2))
    frames = [[(None, one[n]) for n in rng.permutation(12)] for one in truth]
    linked = mmpose(tmp_path / "a.json", frames).keypoints
    read, true = (one[:, np.argsort(one[0, :, 0, 0])] for one in (linked, truth))
    assert np.allclose(read, true, atol=1e-3)


@pytest.mark.parametrize("suffix", [".npy", ".npz"])
@pytest.mark.parametrize(("third", "coordinates", "confidence"), [([], 2, 1), ([0.75], 2, 0.75), ([-30], 3, 1)])
def test_a_bare_array_is_poses(tmp_path, suffix, third, coordinates, confidence):
    path = tmp_path / f"a{suffix}"
    (np.save if suffix == ".npy" else np.savez)(path, np.tile([200.0, 100.0, *third], (9, 17, 1)))
    assert hs.info(path)["kind"] == "poses"
    poses = Catalogue(pose=tmp_path, fps=10, layout="coco17").own_poses("a", None)
    assert poses.keypoints.shape == (9, 1, 17, coordinates) and (poses.confidence == confidence).all()


def test_a_third_number_that_may_be_z_or_confidence_is_not_guessed(tmp_path):
    np.save(tmp_path / "a.npy", np.full((9, 17, 3), 0.5))
    with pytest.raises(hs.InputError, match="z or confidence"):
        read_poses(tmp_path / "a.npy", 10, "coco17")


def test_poses_have_a_rate_of_their_own_and_give_a_recordings_length(tmp_path):
    deeplabcut_csv(tmp_path / "a.csv")
    np.save(tmp_path / "b.npy", np.eye(6))
    catalogue = Catalogue(pose=tmp_path, features=tmp_path, features_rate=2, fps=25, pose_fps=10)
    assert [catalogue.context.durations(name) for name in "abc"] == [0.5, 3, None]
    assert catalogue.own_poses("a", None).timeline.rate_hz == 10 and catalogue.context.fps == 25


def test_a_pose_table_is_read_in_the_encoding_given(tmp_path):
    deeplabcut_csv(path := tmp_path / "a.csv")
    path.write_bytes(path.read_text("utf-8").encode("cp850"))
    assert Catalogue(pose=path, fps=10, encoding="cp850").own_poses("a", None).names == NAMES
