"""Each person has their own timeline."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from crowds import crowd, draw_crowd, grid_of

import halfseen as hs
from halfseen.core.errors import Problems
from halfseen.core.recording import Recording
from halfseen.core.region import zones_of
from halfseen.extraction.inputs import Inputs
from halfseen.extraction.recordings import Needs, recordings
from halfseen.formats.poses import write_poses
from halfseen.formats.video import probe, write_video
from halfseen.training.attribution import owners_of
from halfseen.training.company import company_in

PAIR = {"Ana": (200, 200), "Ben": (640, 200)}
ZONES = {"Ana": (0, 0, 420, 360), "Ben": (420, 0, 420, 360)}


@pytest.fixture(scope="module")
def pose_model(scene):
    return hs.train(scene.train, pose=scene.inputs["pose"], epochs=350)


@pytest.fixture(scope="module")
def pair(film, tmp_path_factory):
    """The video that `film_model` learned from, twice, side by side. The right one is a second behind."""
    video = probe(film[0])
    pictures = [x[:, 30:450].copy() for x in video.pictures(video.playback, video.steps(video.playback))]
    late = pictures[:1] * 15 + pictures
    path = tmp_path_factory.mktemp("pair") / "pair.mp4"
    write_video(path, map(np.hstack, zip(pictures + pictures[-1:] * 15, late, strict=True)), 15)
    rows = [(start + s, end + s, label, name) for start, end, label in film[2] for s, name in enumerate(PAIR)]
    return path, pd.DataFrame(rows, columns=["start", "end", "label", "person"]).assign(video="pair")


def saved(folder, name, places, seed, **changes):
    poses, actions = crowd(places, seed)
    write_poses(replace(poses, **changes), folder / f"{name}.npz")
    return actions.assign(video=name)


def tracks_in(**inputs):
    sources = Inputs(**inputs).sources(Problems())
    return {one.name: one for one in recordings(sources, Needs(people=True))}


def test_a_model_of_one_person_times_twelve_by_their_names(pose_model, tmp_path):
    places = grid_of(6, 2, (3000, 800))
    truth = saved(tmp_path, "a", places, 0, names=tuple(places))
    found = pose_model.predict(pose=tmp_path)
    assert set(found.person) == set(places)
    assert hs.score(truth, found)["event_f1"] > 0.95
    assert hs.score(truth.assign(person=np.roll(truth.person, 8)), found)["event_f1"] < 0.4


def test_two_who_do_the_same_at_once_are_two_rows(pose_model, tmp_path):
    poses, actions = crowd({"a": (200, 200)}, 1)
    twins = np.concatenate([poses.keypoints, poses.keypoints + np.array([500, 0])], 1)
    write_poses(replace(poses, keypoints=twins, confidence=poses.confidence.repeat(2, 1)), tmp_path / "a.npz")
    found = pose_model.predict(pose=tmp_path)
    assert [own.label.tolist() for _, own in found.groupby("person")] == [actions.label.tolist()] * 2


def test_actions_go_to_whoever_acts_and_a_region_leaves_them_out(pose_model, tmp_path):
    poses, actions = crowd({"a": (200, 200)}, 1)
    idle = np.broadcast_to(poses.keypoints[:1] + np.array([600, 0]), poses.keypoints.shape)
    keypoints = np.concatenate([idle, poses.keypoints], 1)
    write_poses(replace(poses, keypoints=keypoints, confidence=poses.confidence.repeat(2, 1)), tmp_path / "a.npz")
    assert pose_model.predict(pose=tmp_path).person.tolist() == [1] * len(actions)
    assert pose_model.predict(pose=tmp_path, region=(600, 0, 480, 360)).label.tolist() == ["background"]


def test_a_zone_names_whoever_works_there_across_absences_and_recordings(pose_model, tmp_path):
    truth = pd.concat([saved(tmp_path, "a", PAIR, 2), saved(tmp_path, "b", dict(reversed(PAIR.items())), 3)])
    fields = dict(np.load(tmp_path / "a.npz"))
    for name in ("keypoints", "confidence"):  # from halfway, the file has them in each other's slots
        fields[name][180:] = fields[name][180:, ::-1]
    np.savez(tmp_path / "a.npz", **fields)
    found = pose_model.predict(pose=tmp_path, zone=ZONES)
    assert set(found.person) == {"Ana", "Ben"}
    assert hs.score(truth, found)["event_f1"] > 0.9


@pytest.mark.parametrize("named", [True, False])
def test_training_works_out_whose_each_action_was(tmp_path, named):
    truth = pd.concat([saved(tmp_path, f"v{seed}", PAIR, seed) for seed in range(3)], ignore_index=True)
    owners = owners_of(truth if named else truth.drop(columns="person"), tracks_in(pose=tmp_path), [])
    assert [[*PAIR][int(own.name)] for (own,) in owners] == truth.person.tolist()


def test_a_model_learns_from_two_at_once_without_being_told_who(tmp_path):
    truth = pd.concat([saved(tmp_path, f"v{seed}", PAIR, seed) for seed in range(4)], ignore_index=True)
    test = truth[truth.video == "v3"]
    model = hs.train(truth.drop(test.index).drop(columns="person"), pose=tmp_path, epochs=300)
    assert model.card.overlapping == []  # nobody did two things at once
    assert hs.score(test, model.predict(pose=tmp_path, only=test))["event_f1"] > 0.9


def test_what_two_do_together_is_one_row(pose_model, tmp_path):
    poses, actions = crowd({"a": (200, 200)}, 1)
    four = np.concatenate([poses.keypoints + np.array([x, 0]) for x in (0, 200, 1500, 1700)], 1)
    write_poses(replace(poses, keypoints=four, confidence=poses.confidence.repeat(4, 1)), tmp_path / "a.npz")
    found = pose_model.with_card(together=["lift"]).predict(pose=tmp_path)
    assert sorted(found.person[found.label == "lift"]) == ["0+1", "0+1", "2+3", "2+3"]
    assert (found.label != "lift").sum() == 4 * (actions.label != "lift").sum()


def test_labels_show_whether_they_are_of_each_person_of_pairs_or_of_the_scene():
    def company(rows, meeting):
        poses, _ = crowd({"a": (200, 200), "b": (700, 200)}, 0)
        for start, end in meeting:
            poses.keypoints[15 * start : 15 * end, 1, :, 0] -= 440
        scene = Recording.of("v", poses.duration_s, {"pose": poses})
        people = [replace(scene.scene, name=str(n), streams={"pose": poses.of_person(n, slice(None))}) for n in (0, 1)]
        actions = pd.DataFrame(rows, columns=["start", "end", "label", "person"][: len(rows[0])]).assign(video="v")
        return company_in(actions, {"v": replace(scene, accompanied=tuple(people))})

    turns = [(1, 3, "wave"), (5, 7, "handshake"), (9, 11, "lift"), (13, 15, "handshake")]
    assert company(turns, []) == (True, ())
    assert company(turns, [(5, 7), (13, 15)]) == (True, ("handshake",))
    assert company(turns, [(0, 16)]) == (False, ())
    assert company([(*row, who) for row, who in zip(turns, ["a", "a+b", "b", "b+a"], strict=True)], []) == (
        True,
        ("handshake",),
    )


def test_on_video_each_has_a_close_up_and_watch_says_who(film_model, pair):
    path, truth = pair
    assert hs.score(truth, film_model.predict(path))["event_f1"] == 1
    told = pd.DataFrame(hs.watch(film_model, path, zone=ZONES)).assign(video="pair")
    assert set(told.person) == {"Ana", "Ben"}
    assert hs.score(truth, told)["event_f1"] == 1


def test_mending_the_cache_for_people_leaves_the_scene_whole(pair, tmp_path, monkeypatch):
    monkeypatch.setenv("HALFSEEN_CACHE", str(tmp_path))
    sources = Inputs(pair[0]).sources(Problems())
    specs = {"motion": sources[0].specs["motion"]}
    list(recordings(sources, Needs(specs, people=True)))
    for path in tmp_path.glob("*.npz"):
        path.write_bytes(b"damaged")
    list(recordings(sources, Needs(specs, scene=False, people=True)))
    (recording,) = recordings(sources, Needs(specs, people=True))
    assert recording.scene.streams["motion"].confidence.all()


def test_zones_keep_their_place_at_another_size(film_model, pair, tmp_path):
    path, truth = pair
    video = probe(path)
    for name, size in (("pair", (1260, 540)), ("square", (400, 400))):
        pictures = video.pictures(video.playback, video.steps(video.playback))
        write_video(tmp_path / f"{name}.mp4", (cv2.resize(picture, size) for picture in pictures), 15)
    model = film_model.with_card(zones=(zones_of(None, ZONES)[1].on(840, 360),))
    found = model.predict(tmp_path / "pair.mp4")
    assert hs.score(truth[truth.person == "Ben"], found)["event_f1"] == 1
    with pytest.raises(hs.InputError, match="another shape"):
        model.predict(tmp_path / "square.mp4")


def test_twelve_are_followed_and_a_poster_is_nobody(tmp_path):
    size = (1280, 720)
    poses, _ = crowd(grid_of(6, 2, size), 0)
    poses = replace(poses, keypoints=poses.keypoints[:36].copy(), confidence=poses.confidence[:36])
    poses.keypoints[:, 5] = poses.keypoints[0, 5]
    (recording,) = tracks_in(videos=draw_crowd(tmp_path / "a.mp4", poses, size)).values()
    assert (recording.poses.presence()[-1] > 0.3).sum() == 12
    assert len(recording.accompanied) == len({track.name for track in recording.people}) == 11


def test_a_pose_file_steers_the_close_ups_and_names_them(tmp_path):
    poses, _ = crowd(PAIR, 0)
    poses = replace(poses, keypoints=poses.keypoints[:12].copy(), confidence=poses.confidence[:12], names=("A", "B"))
    write_poses(poses, tmp_path / "a.npz")
    wall = cv2.resize(np.random.default_rng(0).integers(60, 190, (18, 42, 3), np.uint8), (840, 360))
    pictures = (np.hstack([wall[:, :420], np.roll(wall[:, 420:], 3 * step, 1)]) for step in range(12))
    write_video(tmp_path / "a.mp4", pictures, 15)  # nobody is in the pixels, and only the right half moves
    sources = Inputs(tmp_path / "a.mp4", pose=tmp_path / "a.npz").sources(Problems())
    (recording,) = recordings(sources, Needs(sources[0].specs, people=True))
    motion = {track.name: track.streams["motion"].values.mean() for track in recording.accompanied}
    assert motion["B"] > 5 * motion["A"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"zone": "0,0,10,10"}, "needs a name"),
        ({"zone": ["a=0,0,9,9", "A=1,1,9,9"]}, "two zones"),
        ({"zone": ZONES, "features": ".", "features_rate": 7.5}, "everybody at once"),
        ({"zone": "a=1,2,3"}, "LEFT,TOP"),
        ({"zone": "a=0,0,99,99", "region": "0,0,99,99"}, "cannot go together"),
    ],
)
def test_bad_zones_are_refused(pose_model, scene, options, cause):
    with pytest.raises(hs.InputError, match=cause):
        pose_model.predict(pose=scene.inputs["pose"], **options)
