from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest

from halfseen import InputError
from halfseen.core.timeline import Timeline
from halfseen.formats.features import read_features
from halfseen.formats.poses import read_poses
from halfseen.formats.video import probe, write_video


def write_clock(path, times_s, first_s=0, options=None):
    """A film whose brightness is 50 times the time."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", 25, {"crf": "5"}, width=64, height=48)
        stream.codec_context.time_base = Fraction(1, 1000)
        for time_s in times_s:
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), round(50 * time_s), np.uint8), "rgb24")
            frame.pts, frame.time_base = round(1000 * (time_s + first_s)), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("first_s", [0, 7])
@pytest.mark.parametrize("times_s", [np.arange(100) / 25, np.r_[np.arange(100) / 50, np.arange(40, 80) / 20]])
def test_steps_follow_presentation_time(tmp_path, suffix, first_s, times_s):
    write_clock(tmp_path / f"a{suffix}", times_s, first_s)
    video = probe(tmp_path / f"a{suffix}")
    assert video.duration_s == pytest.approx(4, abs=0.11)
    shown_s = [picture.mean() / 50 for picture in video.pictures(Timeline(5), range(3, 20))]
    assert shown_s == pytest.approx(np.arange(3, 20) / 5, abs=0.06)


def test_a_cut_off_or_false_video_is_named(tmp_path):
    write_clock(tmp_path / "a.mp4", np.arange(125) / 25, options={"movflags": "faststart"})
    content = (tmp_path / "a.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(content[: (content.index(b"mdat") + len(content)) // 2])
    (tmp_path / "text.mp4").write_text("hello")
    for name in ("cut.mp4", "text.mp4"):
        with pytest.raises(InputError, match=name):
            probe(tmp_path / name)


def test_tags_in_an_old_encoding_do_no_harm(tmp_path):
    write_video(path := tmp_path / "a.mp4", np.zeros((10, 48, 64, 3), np.uint8), 5, drawn=True)
    assert b"Drawn" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Drawn", "Décor".encode("cp1252")))
    assert probe(path).duration_s == pytest.approx(2)


def pose_fields(**changes):
    fields = {"keypoints": np.ones((3, 1, 17, 2)), "confidence": np.ones((3, 1, 17)), "fps": 10, "layout": "coco17"}
    return {key: value for key, value in (fields | changes).items() if value is not None}


def test_nan_and_the_origin_are_unseen(tmp_path):
    keypoints = np.ones((3, 1, 17, 2))
    keypoints[0, 0, 0], keypoints[1, 0, 1] = np.nan, 0
    np.savez(tmp_path / "a.npz", **pose_fields(keypoints=keypoints))
    poses = read_poses(tmp_path / "a.npz")
    assert np.argwhere(poses.confidence == 0).tolist() == [[0, 0, 0], [1, 0, 1]]
    assert np.isfinite(poses.keypoints).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layout": None}, "give --layout .coco17 or h36m"),
        ({"layout": "body25"}, "body25 needs"),
        ({"layout": "mouse"}, "'mouse' is unknown"),
        ({"fps": 0}, "fps is 0"),
        ({"confidence": np.full((3, 1, 17), 90)}, "reaches 90"),
        ({"keypoints": np.array([{}])}, "cannot be read"),  # only a pickle could hold this
    ],
)
def test_a_bad_pose_file_names_the_cause(tmp_path, changes, cause):
    np.savez(tmp_path / "a.npz", **pose_fields(**changes))
    with pytest.raises(InputError, match=f"a.npz.*{cause}"):
        read_poses(tmp_path / "a.npz")


@pytest.mark.parametrize(("values", "cause"), [(np.ones(5), "shape"), (np.array([[1], [np.nan]]), "step 1 holds NaN")])
def test_bad_features_name_the_cause(tmp_path, values, cause):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match=cause):
        read_features(tmp_path / "a.npy", Timeline(1))


@pytest.mark.filterwarnings("ignore:.*movflags")  # write_video is made for MP4
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
@pytest.mark.parametrize("fps", [25, 30, 60])
def test_skipped_frames_change_no_picture(tmp_path, suffix, fps):
    wall = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    write_video(tmp_path / f"a{suffix}", (np.roll(wall, step, 1) for step in range(70)), fps)
    video, timeline = probe(tmp_path / f"a{suffix}"), Timeline(7.5)
    assert video.may_skip or suffix == ".avi"
    quick, plain = ([*one.pictures(timeline, one.steps(timeline))] for one in (video, replace(video, may_skip=False)))
    assert np.array_equal(quick, plain)
