import subprocess
import sys

import cv2
import numpy as np
import pytest

import halfseen as hs
from halfseen.core.errors import Problems
from halfseen.core.skeleton import skeleton
from halfseen.core.streams import Poses
from halfseen.extraction import blazepose, bundle, cache, runtime, scheduler, weights
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.inputs import Inputs
from halfseen.extraction.job import Job
from halfseen.extraction.occluders import Occluder, Occlusion
from halfseen.extraction.recordings import Needs, recordings
from halfseen.formats.video import probe, write_video

BLAZE, COCO = skeleton("blazepose33"), skeleton("coco17")


def watched(path, with_features=True, **inputs):
    sources = Inputs(path, **inputs).sources(Problems())
    return recordings(sources, Needs(sources[0].specs if with_features else {}))


def seen(path, with_features=True, **inputs):
    (recording,) = watched(path, with_features, **inputs)
    return recording


def features(recording):
    return bundle.joined(recording.scene.streams).values


def first_picture(path):
    return next(probe(path).pictures(TIMELINE, range(1)))


@pytest.fixture(scope="module")
def passing(film, tmp_path_factory):
    """Two drawn people, in different shirts, who walk past each other."""
    from halfseen.demo.videos import draw_worker

    joints = dict(zip(COCO.joints, film[1].keypoints[0, 0] - (film[1].keypoints[0, 0, 0, 0], 0), strict=True))

    def picture(x):
        canvas = np.full((360, 640, 3), 220, np.uint8)
        for place, shirt in ((x, (200, 40, 40)), (640 - x, (40, 60, 200))):
            draw_worker(canvas, {k: v + np.array([place, 0]) for k, v in joints.items()}, 240, (224, 178, 148), shirt)
        return canvas

    path = tmp_path_factory.mktemp("passing") / "passing.mp4"
    write_video(path, map(picture, np.r_[[120] * 30, np.linspace(120, 520, 75), [520] * 30]), 15)
    return path


def test_a_compiled_network_is_kept_and_a_damaged_one_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "user_cache_path", lambda _: tmp_path)
    picture, built = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8), []

    def build(*arguments):
        built.append(1)
        return blazepose._graph(*arguments)

    def scores():
        return runtime.Network(build, weights.POSE_DETECTOR, (1,), 127.5, 127.5)(picture)[0].copy()

    first = scores()
    assert (scores() == first).all() and len(built) == 1
    (kept,) = (tmp_path / "compiled").iterdir()
    kept.write_bytes(kept.read_bytes()[:9000] + b"damage" + kept.read_bytes()[9006:])
    assert (scores() == first).all() and len(built) == 2


def test_threads_that_all_start_at_once_do_not_hang():
    script = """
import threading, numpy as np
from halfseen.extraction.blazepose import BlazePose
network, gate = BlazePose()._detector, threading.Barrier(8)
def look():
    network._local.request = network._compiled.create_infer_request()
    gate.wait()
    network(np.zeros((224, 224, 3), np.uint8))
    print("looked")
for _ in range(8):
    threading.Thread(target=look).start()
"""
    for _ in range(5):  # it is a race
        assert subprocess.check_output([sys.executable, "-c", script], timeout=60).count(b"looked") == 8


def test_a_large_machines_processes_see_what_threads_do(film, tmp_path, monkeypatch):
    for number in range(3):
        write_video(tmp_path / f"{number}.mp4", [np.roll(first_picture(film[0]), 30 * number, 1)] * (6 + number), 15)
    expected = [seen(path) for path in sorted(tmp_path.glob("*.mp4"))]
    monkeypatch.setenv("HALFSEEN_CACHE", str(tmp_path / "cache"))
    for name, value in {"CORES": 2, "CORES_A_PROCESS": 1, "STEPS_WORTH_A_PROCESS": 1}.items():
        monkeypatch.setattr(scheduler, name, value)
    monkeypatch.delattr(Job, "run")  # in this process
    for one, other in zip(watched(tmp_path), expected, strict=True):
        assert (features(one) == features(other)).all()
        assert (one.poses.keypoints == other.poses.keypoints).all()


def test_joints_land_on_the_drawn_ones(film):
    path, drawn, _ = film
    recording = seen(path)
    assert features(recording).shape == (TIMELINE.count(recording.duration_s), 600)
    drawn = drawn.on(TIMELINE, len(recording.poses.keypoints))
    found = recording.poses.keypoints[:, 0, [BLAZE.joints.index(name) for name in COCO.joints]]
    errors_px = np.linalg.norm(found - drawn.keypoints[:, 0], axis=-1)[drawn.confidence[:, 0].all(1)]
    assert np.median(errors_px) < 8


def test_people_keep_their_slots_as_they_pass(passing):
    across = seen(passing, False).poses.centres()[..., 0]
    assert across.shape[1] == 2
    assert sorted(across[14]) == pytest.approx([120, 520], abs=15)
    assert across[-1] == pytest.approx(across[14, ::-1], abs=15)


def test_a_region_keeps_to_its_own_person_in_the_whole_pictures_pixels(passing):
    across = seen(passing, False, region="380,0,900,360").poses.centres()[:15, :, 0]
    assert across[np.isfinite(across)] == pytest.approx(520, abs=15)
    assert np.isfinite(across).sum() > 10


def test_motion_has_a_direction_and_an_empty_room_has_nobody(tmp_path):
    wall = cv2.resize(np.random.default_rng(0).integers(90, 150, (12, 16, 3), np.uint8), (320, 240))
    write_video(tmp_path / "right.mp4", (np.roll(wall, 3 * step, 1) for step in range(30)), 15)
    recording = seen(tmp_path / "right.mp4")
    backwards_left, _, _, backwards_right, _, _ = recording.scene.streams["motion"].values[1:].reshape(-1, 6).mean(0)
    assert backwards_right > 1 > 0.1 > backwards_left
    assert not recording.poses.confidence.any()


def test_backs_are_found_and_furniture_is_not(shared):
    somebody = seen(shared / "formats/video/one-by-one-person-detection.mp4", False).poses.confidence.any((1, 2))
    for empty_s, occupied_s in [((0, 5), (9, 17)), ((46, 48.5), (26, 42)), ((71, 73.5), (52, 66))]:
        assert not somebody[slice(*map(TIMELINE.count, empty_s))].any()
        assert somebody[slice(*map(TIMELINE.count, occupied_s))].all()


def test_the_cache_follows_content_and_mends_itself(film, tmp_path, monkeypatch):
    monkeypatch.setenv("HALFSEEN_CACHE", str(tmp_path / "cache"))
    write_video(tmp_path / "a.mp4", [first_picture(film[0])] * 8, 15)
    first = features(seen(tmp_path / "a.mp4")).copy()
    for path in cache.folder().glob("*.npz"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 64
        path.write_bytes(content)
    assert (features(seen(tmp_path / "a.mp4")) == first).all()

    (tmp_path / "a.mp4").rename(tmp_path / "b.mp4")
    write_video(tmp_path / "a.mp4", [255 - first_picture(film[0])] * 8, 15)
    assert (features(seen(tmp_path / "a.mp4")) != first).any()
    monkeypatch.delattr(Job, "run")
    assert (features(seen(tmp_path / "b.mp4")) == first).all()


def test_weights_are_verified_and_a_failed_fetch_says_what_to_do(tmp_path, monkeypatch):
    for name, value in {"HALFSEEN_WEIGHTS": tmp_path, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(hs.InputError, match="pip download mediapipe"):
        weights.weights(weights.POSE_DETECTOR)
    (tmp_path / weights.POSE_DETECTOR).write_text("other weights")
    with pytest.raises(hs.InputError, match="not the published weights"):
        weights.weights(weights.POSE_DETECTOR)


def test_openvino_loads_without_its_telemetry():
    code = "import sys, halfseen.extraction.runtime; print([name for name in sys.modules if 'telemetry' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("share", [0.1, 0.4, 0.7])
def test_a_box_hides_its_share(share):
    nobody = Poses(np.zeros((9, 1, 17, 2)), np.zeros((9, 1, 17)), TIMELINE, COCO)
    covered = Occluder(Occlusion(0, share, whole_picture=True), nobody, 0)(np.ones((200, 300, 3), np.uint8), 0)
    assert 1 - covered.mean() == pytest.approx(share, abs=0.01)


def test_training_occluders_vary_repeat_and_fall_on_the_person(film):
    speckled = np.random.default_rng(0).integers(0, 256, (360, 480, 3), np.uint8)

    def covered(seed):
        return (Occluder(Occlusion(seed), film[1], 0)(speckled, 0) != speckled).any(-1)

    masks = np.array([covered(seed) for seed in range(40)])
    assert (covered(3) == masks[3]).all()
    assert len({mask.sum() for mask in masks}) > 30
    x, y = film[1].keypoints[0, 0, 11].astype(int)
    assert masks[:, y, x].mean() > 0.5 > masks[:, 0, 0].mean()
