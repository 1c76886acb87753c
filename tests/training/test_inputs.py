import json
import os
import shutil
import subprocess
import sys

import av
import cv2
import h5py
import numpy as np
import pandas as pd
import pytest
from reencoding import ENCODINGS, reencode
from safetensors.numpy import save_file
from scenes import RATE_HZ, save_features, table

import halfseen as hs
from halfseen.core.errors import Problems
from halfseen.core.skeleton import skeleton, skeleton_of
from halfseen.core.timeline import Timeline
from halfseen.extraction.inputs import Inputs
from halfseen.formats.poses import read_poses, write_poses
from halfseen.formats.video import probe, write_video
from halfseen.nn import loop


def sources(labels=None, **inputs):
    given, problems = Inputs(**inputs), Problems()
    found = given.sources(problems, None if labels is None else given.labels(labels, problems))
    problems.raise_any()
    return {source.given.name: source for source in found}


def write_grey(path, frames=30):
    write_video(path, [np.full((48, 64, 3), 4 * n, np.uint8) for n in range(frames)], 15)
    return path


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_shows_the_same_scene_at_the_same_time(film, tmp_path, name):
    original, other = probe(film[0]), probe(reencode(film[0], tmp_path / "a.mp4", **ENCODINGS[name], seconds=4))
    assert other.duration_s == pytest.approx(4, abs=0.11) and other.width / other.height == pytest.approx(4 / 3)
    wanted, shown = (
        [cv2.resize(x, (80, 60)).mean(2) for x in v.pictures(Timeline(1), range(4))] for v in (original, other)
    )
    assert np.abs(np.array(wanted)[:, None] - shown).mean((2, 3)).argmin(1).tolist() == [0, 1, 2, 3]


def test_a_folder_of_thermal_frames(tmp_path):
    (tmp_path / "cam").mkdir()
    for number in range(1, 21):
        picture = np.full((20, 40), 30_000, np.uint16)
        picture[:, :number] += 100
        cv2.imwrite(tmp_path / "cam" / f"{number}.png", picture)
    with pytest.raises(hs.InputError, match="give --fps"):
        sources(videos=tmp_path)
    video = sources(videos=tmp_path, fps=10)["cam"].video
    assert [(x[0, :, 0] > 200).sum() for x in video.pictures(Timeline(2), range(4))] == [1, 6, 11, 16]


def test_namesakes_go_by_their_folders(tmp_path):
    for name in ("mon/cam.MP4", "tue/cam.MP4", "tue/v1.2 é.mp4"):
        write_grey(tmp_path / name)
    assert list(sources(videos=tmp_path)) == ["mon/cam", "tue/cam", "v1.2 é"]
    labels = table(("D:\\films\\Tue\\cam.mp4", 0, 1, "x"), ("v1.2 e\u0301", 0, 1, "x"))
    assert list(sources(labels, videos=tmp_path)) == ["tue/cam", "v1.2 é"]
    with pytest.raises(hs.InputError, match="more than one folder"):
        sources(table(("cam", 0, 1, "x")), videos=tmp_path)
    with pytest.raises(hs.InputError, match="no input is named 'tue/cam'"):
        sources(table(("mon/cam", 0, 1, "x"), ("tue/cam", 0, 1, "x")), videos=tmp_path / "mon")


def test_frames_of_labels_and_poses_follow_a_variable_rate(film, tmp_path):
    path = reencode(film[0], tmp_path / "a.mp4", variable=True, seconds=6)
    with av.open(path) as container:
        times_s = np.array([frame.time for frame in container.decode()])
    labels = pd.DataFrame({"video": ["a"], "start frame": 10, "end frame": 40, "label": "x"})
    assert hs.convert(labels, videos=path).iloc[0, 1:3].tolist() == pytest.approx(times_s[[10, 40]], abs=1e-3)
    np.savez(tmp_path / "a.npz", keypoint=np.broadcast_to(1 + times_s[None, :, None, None], (1, len(times_s), 17, 2)))
    poses = sources(videos=path, pose=tmp_path, layout="coco17")["a"].given.poses
    assert poses.keypoints[:, 0, 0, 0] - 1 == pytest.approx(
        poses.timeline.to_seconds(np.arange(len(poses.keypoints))), abs=0.2
    )


def test_features_in_every_container_and_their_faults(tmp_path):
    values = np.random.default_rng(0).random((60, 5), "f")
    np.savez(tmp_path / "a.npz", feats=values, times=np.zeros((60, 2)))
    save_file({"x": values[None]}, tmp_path / "b.safetensors")
    with h5py.File(tmp_path / "c.h5", "w") as one, h5py.File(tmp_path / ".all.h5", "w") as many:
        one["clip"] = many["d/c3d"] = many["e/c3d"] = values
    found = sources(features=[tmp_path, tmp_path / ".all.h5"], features_rate=10)
    assert list(found) == list("abcde") and all(
        (s.given.scene.streams["features"].values == values).all() for s in found.values()
    )
    video = write_grey(tmp_path / "a.mp4", 60)
    for array, rate, cause in [(values.T, 15, "transposed"), (values, 5, "15 would fit"), (0 * values, 15, "constant")]:
        np.save(tmp_path / "a.npy", array)
        with pytest.raises(hs.InputError, match=cause):
            sources(videos=video, features=tmp_path / "a.npy", features_rate=rate)
    np.save(tmp_path / "a.npy", values[:-4])
    assert sources(videos=video, features=tmp_path / "a.npy", features_rate=15)["a"].given.duration_s == 4


def test_a_model_runs_on_another_layout_and_refuses_an_unrelated_one(model, scene, tmp_path):
    poses = read_poses(scene.inputs["pose"] / "new1.npz")
    write_poses(poses.as_layout(skeleton("h36m")), tmp_path / "new1.npz")
    with pytest.warns(hs.HalfseenWarning, match="less to go by"):
        assert hs.score(scene.test[scene.test.video == "new1"], model.predict(pose=tmp_path))["event_f1"] > 0.85
    np.savez(tmp_path / "new1.npz", keypoints=poses.keypoints[:, :, :3], fps=15, joints=["snout", "paw", "tail"])
    with pytest.raises(hs.InputError, match="share 0 joints"):
        model.predict(pose=tmp_path)


def test_joints_of_any_name_are_learned(scene, tmp_path):
    for path in scene.inputs["pose"].iterdir():
        np.savez(tmp_path / path.name, **dict(np.load(path)), joints=[f"point {n}" for n in range(17)])
    hs.train(scene.train, pose=tmp_path, epochs=300).save(tmp_path / "model")
    assert hs.score(scene.test, hs.load(tmp_path / "model").predict(pose=tmp_path, only=scene.test))["event_f1"] > 0.85
    assert skeleton_of(["Nose", "LShoulder", "Right wrist"]).joints == ("nose", "left_shoulder", "right_wrist")


def test_point_events_are_learned_and_reported_as_points(tmp_path):
    rng = np.random.default_rng(0)
    times_s = (np.arange(4, 300, 4) + rng.uniform(-1, 1, 74)).round(2)
    save_features(tmp_path / "a.npy", [(t - 0.2, t + 0.2, "tap") for t in times_s], 304, rng, classes=["tap"])
    labels, inputs = (
        pd.DataFrame({"video": "a", "time": times_s, "label": "tap"}),
        {"features": tmp_path, "features_rate": RATE_HZ},
    )
    found = hs.train(labels[:50], **inputs, epochs=120).predict(**inputs)
    assert (found.start == found.end).all()
    assert hs.score(labels[50:], found[found.start > times_s[49] + 1])["event_f1"] > 0.9


def test_a_damaged_video_is_named_and_the_rest_finish(film, tmp_path):
    write_grey(tmp_path / "good.mp4")
    (tmp_path / "empty.mp4").touch()
    content = film[0].read_bytes()
    (tmp_path / "torn.mp4").write_bytes(
        content[: len(content) // 2] + b"\xff" * 3000 + content[len(content) // 2 + 3000 :]
    )
    done = subprocess.run([sys.executable, "-m", "halfseen", "extract", tmp_path], capture_output=True, text=True)
    assert done.returncode == 2 and "good" in done.stdout and "torn" in done.stdout
    assert "empty.mp4" in done.stderr and "torn.mp4" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("stop_after", "options"),
    [
        (5, {"epochs": 20}),
        (18, {"epochs": 20}),  # after the held-out check
        (1, {"epochs": 1, "method": "actionformer"}),  # in the middle of an epoch
    ],
)
def test_stopped_training_goes_on_to_the_same_model(scene, monkeypatch, stop_after, options):
    options = scene.inputs | options
    unbroken, update, done = hs.train(scene.train, **options), loop.Trainer._update, []

    def counted(trainer, loss):
        done.append(trainer.done)
        if done == [*range(stop_after + 1)]:
            raise KeyboardInterrupt
        update(trainer, loss)
        if done == [*range(stop_after)]:
            trainer._context.checkpoint._due = 0

    monkeypatch.setattr(loop.Trainer, "_update", counted)
    with pytest.raises(KeyboardInterrupt):
        hs.train(scene.train, **options)
    resumed = hs.train(scene.train, **options)
    assert done == [*range(stop_after + 1), *range(stop_after, unbroken.card.updates)]
    assert resumed.card == unbroken.card
    pd.testing.assert_frame_equal(*(one.predict(**scene.inputs, all=True) for one in (resumed, unbroken)))


@pytest.mark.parametrize("writes", [0, 1])
def test_a_full_disk_leaves_the_old_model(model, scene, tmp_path, monkeypatch, writes):
    model.save(tmp_path)
    other, outcomes = hs.train(scene.train, **scene.inputs, epochs=1), iter([None] * writes)

    def fsync(_):
        if next(outcomes, "full"):
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fsync)
        other.save(tmp_path)
    assert hs.load(tmp_path).card.updates == model.card.updates
    other.save(tmp_path)
    assert hs.load(tmp_path).card.updates == 1 and len([*tmp_path.glob("[!.]*")]) == 2


def test_a_strangers_model_reads_nothing_outside_its_folder(model, tmp_path):
    model.save(folder := tmp_path / "model")
    card = json.loads((folder / "model.json").read_text())
    (folder / card["weights"]).symlink_to(shutil.move(folder / card["weights"], tmp_path))
    with pytest.raises(hs.InputError, match="outside the model's folder"):
        hs.load(folder)
    (folder / "model.json").write_text(json.dumps(card | {"weights": f"../{card['weights']}"}))
    with pytest.raises(hs.InputError, match="weights, string should match"):
        hs.load(folder)


def test_the_cache_keeps_to_its_limit_and_to_its_own_files(tmp_path, monkeypatch):
    monkeypatch.setenv("HALFSEEN_CACHE", str(tmp_path))
    monkeypatch.setenv("HALFSEEN_CACHE_GB", "2.5e-6")
    for age, name in enumerate([*(f"{n:032}.npz" for n in range(4)), "mine.npz"]):
        (tmp_path / name).write_bytes(bytes(1000))
        os.utime(tmp_path / name, (1e9 - age,) * 2)
    assert hs.tidy_cache()["files"] == 2
    assert sorted(path.name[-5] for path in tmp_path.iterdir()) == ["0", "1", "e"]
    hs.tidy_cache(clear=True)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.npz"]
