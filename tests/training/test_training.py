import numpy as np
import pandas as pd
import pytest
import torch
from scenes import RATE_HZ, save_features, table

import halfseen as hs
from halfseen.formats.video import write_video


def f1(model, scene, **inputs):
    return hs.score(scene.test, model.predict(**(inputs or scene.inputs), only=scene.test))["event_f1"]


def test_the_default_finds_new_actions_once_each(model, scene):
    found = model.predict(**scene.inputs, only=scene.test)
    assert list(found) == ["video", "start", "end", "label", "score", "visible", "person"]
    assert found.label.tolist() == scene.test.label.tolist()
    assert found[["start", "end"]].to_numpy() == pytest.approx(scene.test[["start", "end"]].to_numpy(), abs=0.3)
    assert (found.visible == 1).all() and (found.person == 0).all()


@pytest.mark.parametrize("given", [["pose"], ["features", "features_rate"]])
def test_either_stream_is_there_to_fall_back_on(model, scene, given):
    with pytest.warns(hs.HalfseenWarning, match="less to go by"):
        assert f1(model, scene, **{name: scene.inputs[name] for name in given}) > 0.9


def test_3d_poses_alone(scene, tmp_path):
    for path in scene.inputs["pose"].iterdir():
        fields = dict(np.load(path))
        fields["keypoints"] = np.pad(fields["keypoints"] / (200, -200), [(0, 0)] * 3 + [(0, 1)], constant_values=3)
        np.savez(tmp_path / path.name, **fields)
    assert f1(hs.train(scene.train, pose=tmp_path, epochs=350), scene, pose=tmp_path) > 0.9


def test_brief_long_and_overlapping_actions_in_one_film_labelled_in_part(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for start in range(10, 3000, 380):
        rows.append((start, start + rng.uniform(240, 300), "long"))
        rows += [(at, at + 0.5, "brief") for at in start + np.arange(5, 360, 30) + rng.uniform(0, 9, 12)]
    save_features(tmp_path / "film.npy", rows, 3050, rng, classes=["long", "brief"])
    labels = table(*(("film", *row) for row in rows))
    inputs = {"features": tmp_path, "features_rate": RATE_HZ}
    found = hs.train(labels[labels.start < 1900], **inputs, epochs=100).predict(**inputs)
    by_class = hs.score(labels[labels.start > 1900], found[found.start > 1900])["AP_by_class"]
    assert by_class["long"]["0.7"] == 1
    assert by_class["brief"]["0.5"] > 0.85


def test_a_seed_repeats_and_leaves_the_callers_generator_alone(scene):
    state = torch.get_rng_state()
    first, again, other = (
        hs.train(scene.train, **scene.inputs, epochs=4, seed=seed).predict(**scene.inputs, all=True)
        for seed in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)
    assert torch.equal(state, torch.get_rng_state())


def test_init_freezes_actionformer_under_the_gate_and_epochs_are_exact(scene):
    base = hs.train(scene.train, **scene.inputs, method="actionformer", epochs=1, holdout=0)
    options = {"method": "gated-srm", "epochs": 1, "holdout": 0, "init": base}
    frozen = hs.train(scene.train, **scene.inputs, **options, settings={"freeze": True})
    free = hs.train(scene.train, **scene.inputs, **options)
    assert frozen.card.updates == 3  # five recordings, two a batch
    before = base.network.state_dict()
    assert all(
        torch.equal(frozen.network.state_dict()[name], weights)
        for name, weights in before.items()
        if name != "normaliser"
    )
    assert frozen.network.gate.linear.weight.any()
    assert 0 < (free.network.class_head.weight - before["class_head.weight"]).abs().max() < 1e-3
    with pytest.raises(hs.InputError, match="do not fit"):
        hs.train(scene.train, **scene.inputs, init=base)


def test_videos_train_with_occluded_copies_and_exported_streams_give_the_same(film, film_model, tmp_path):
    path, _, actions = film
    labels = table(*(("worker.mp4", *action) for action in actions))
    model = film_model
    found = model.predict(path)
    assert hs.score(labels, found)["event_f1"] == 1
    write_video(tmp_path / "dark.mp4", [np.zeros((360, 480, 3), np.uint8)] * 40, 15)
    assert model.predict(tmp_path / "dark.mp4", all=True).label.tolist() == ["background"]
    hs.extract(path, tmp_path)
    again = model.predict(pose=tmp_path / "poses", features=tmp_path / "features", features_rate=7.5)
    pd.testing.assert_frame_equal(found, again, atol=0.01)


def test_a_warm_start_with_other_classes_keeps_all_but_the_layers_that_name_them(model, scene):
    renamed = scene.train.assign(label=scene.train.label.replace({"wave": "reach"}))
    weights = hs.train(renamed, **scene.inputs, init=model, epochs=1, settings={"freeze": True}).network.state_dict()
    changed = {name for name, old in model.network.state_dict().items() if not torch.equal(old, weights[name])}
    assert {name.split(".")[0] for name in changed} - {"gate"} == {"class_heads"}


def test_a_threshold_stands_in_for_the_models_own(model, scene):
    found = model.predict(**scene.inputs, only=scene.test)
    middle = found.score.median()
    fewer = model.predict(**scene.inputs, only=scene.test, threshold=middle)
    assert fewer.score.dropna().tolist() == found.score[found.score >= middle].tolist()
    with pytest.raises(hs.InputError, match="from 0 to 1"):
        model.predict(**scene.inputs, threshold=50)
