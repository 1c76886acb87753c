from itertools import islice

import numpy as np
import pytest
from scenes import spec_of, steps_of, table

import halfseen as hs
from halfseen.core.recording import Track
from halfseen.core.streams import Features
from halfseen.demo.worker import perform
from halfseen.formats.annotations import annotations_of
from halfseen.formats.labels import read_labels
from halfseen.methods.halfseen import Halfseen
from halfseen.methods.halfseen.splices import Splicer
from halfseen.methods.published import cropped_batches
from halfseen.nn.batch import Actions
from halfseen.nn.loop import TrainContext
from halfseen.nn.steps import Example, Steps, batch_of
from halfseen.training.splits import parts_of, split_parts

CYCLES = [("a", start, start + 2, "x") for start in range(100, 140, 4)]


def parts(rows):
    labels = read_labels(table(*rows))
    return parts_of(annotations_of(labels, dict.fromkeys(labels.videos, 600), "part"))


def test_films_of_one_class_each_are_held_out_by_time():
    rows = [(film, start, end, film) for film in "abcd" for _, start, end, _ in CYCLES]
    _, held = split_parts(parts(rows), 0.2, None, np.random.default_rng(0))
    assert [(stretch.video, stretch.start_s) for stretch in held] == [(film, 131) for film in "abcd"]


def test_one_film_is_held_out_by_time_between_two_actions():
    (kept,), (held,) = split_parts(parts(CYCLES), 0.2, None, np.random.default_rng(0))
    assert (kept.end_s, len(kept.actions), held.start_s, len(held.actions)) == (131, 8, 131, 2)


@pytest.mark.parametrize("seed", range(5))
def test_a_group_stays_on_one_side_and_no_class_is_lost(seed):
    rows = [(f"{person}{take}", 1, 2, "x") for person in "pqrs" for take in (1, 2)] + [("p1", 3, 4, "rare")]
    groups = {video: video[0] for video, *_ in rows}
    _, held = split_parts(parts(rows), 0.25, groups, np.random.default_rng(seed))
    assert [stretch.video for stretch in held] in (["q1", "q2"], ["r1", "r2"], ["s1", "s2"])


@pytest.mark.parametrize(
    "batches",
    [
        lambda examples, rng: cropped_batches(examples, TrainContext(rng)),
        lambda examples, rng: Splicer(examples, spec_of(2, 2), rng),
    ],
)
def test_labels_move_with_the_footage(batches):
    spans = np.array([[start - 0.5, start + 11.5] for start in range(5, 280, 30)])
    rgb, classes = np.zeros((300, 2), "f"), np.arange(len(spans)) % 2
    for (start, end), label in zip(spans, classes, strict=True):
        rgb[int(start) + 1 : int(end) + 1, label] = 1
    steps = steps_of(rgb)
    for batch in islice(batches([Example([steps], Actions(spans, classes))], np.random.default_rng(0)), 30):
        for pieces, actions in batch:
            shown = np.concatenate([piece.streams["features"].values for piece in pieces])
            assert len(actions.spans)
            for (start, end), label in zip(actions.spans, actions.classes, strict=True):
                assert shown[int(np.ceil(start + 1e-6)) : int(np.ceil(end - 1e-6)), label].all()


def test_all_faults_come_together_before_any_video_is_watched(film, tmp_path, monkeypatch):
    monkeypatch.setenv("HALFSEEN_CACHE", str(tmp_path / "cache"))
    (tmp_path / "broken.mp4").write_text("not a film")
    (tmp_path / "l.csv").write_text("video,start,end,label\nworkr,1,2,x\nworker,5,4,x\nworker,1,99,x\nbroken,1,2,x\n")
    with pytest.raises(hs.InputError) as error:
        hs.train(tmp_path / "l.csv", [film[0], tmp_path / "broken.mp4"])
    assert len(error.value.problems) == 4
    for words in ("line 2: no input is named 'workr' (did you mean 'worker'?)", "line 3", "line 4", "broken.mp4"):
        assert words in str(error.value)
    assert not (tmp_path / "cache").exists()


def test_a_wrong_rate_is_caught(scene):
    with pytest.raises(hs.InputError, match="check --features-rate"):
        hs.train(scene.train, **scene.inputs | {"features_rate": 15})


def test_the_gate_turns_to_poses_that_are_clearer_than_the_picture():
    poses = perform(np.random.default_rng(0), 480, 360, rounds=1).poses
    frames = len(poses.confidence)
    blocked = np.arange(frames) > frames / 2
    features = Features(np.ones((frames, 4), "f"), poses.timeline, clarity=poses.clarity() * ~blocked)
    flickering = poses.keeping(np.random.default_rng(0).random(poses.confidence.shape) > 0.5)
    network = Halfseen(spec_of(2, 4, "coco17")).eval()
    steps = Steps.of(
        Track("", poses.duration_s, {"features": features, "pose": flickering}), poses.timeline, network.spec.streams
    )
    gate = network(batch_of([[steps]], network.device)).gate[0].numpy()
    assert np.median(gate[~blocked]) < 0.5 and np.median(gate[blocked]) > 0.99
