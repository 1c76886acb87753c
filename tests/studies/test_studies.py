import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scenes import table

import halfseen as hs
from halfseen.core.recording import Recording
from halfseen.studies import trial
from halfseen.studies.corruptions import KINDS


@pytest.mark.parametrize(("kind", "fixed"), [("box-and-dropout", False), ("random-joints", True), ("limbs", True)])
def test_joints_are_hidden_at_the_level(film, kind, fixed):
    poses = replace(film[1], confidence=np.ones_like(film[1].confidence))
    hidden = (
        KINDS[kind].corrupt(Recording.of("a", 1, {"pose": poses}), 0.4, np.random.default_rng(0)).poses.confidence == 0
    )
    assert hidden.mean() == pytest.approx(0.4, abs=0.03)
    assert (hidden == hidden[0]).all() == fixed


def test_stress_writes_a_table_and_a_plot(model, scene, tmp_path):
    results = hs.stress(model, scene.test, **scene.inputs, kinds="limbs,rgb-lost", output=tmp_path)
    assert results.level[results.kind == "limbs"].tolist() == [0, 0.1, 0.25, 0.4, 0.5, 0.7]
    assert results.mean_mAP[0] == pytest.approx(
        hs.score(scene.test, model.predict(**scene.inputs, only=scene.test, all=True))["mean_mAP"], abs=1e-4
    )
    assert (results.low <= results.mean_mAP).all() and (results.mean_mAP <= results.high).all()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "stress.csv"), results)
    assert (tmp_path / "stress.png").read_bytes().startswith(b"\x89PNG")


def test_a_box_in_the_pixels_harms_a_pose_model(film):
    labels = table(*(("worker", *action) for action in film[2]))
    model = hs.train(labels, film[0], streams="pose", epochs=80, settings={"occluded_copies": 0})
    accuracy = hs.stress(model, labels, film[0], kinds="box").mean_mAP
    assert accuracy.iloc[0] > 0.9 > accuracy.iloc[-1]


def test_compare_resumes_but_not_from_other_labels(scene, tmp_path, monkeypatch):
    options = {**scene.inputs, "output": tmp_path, "methods": "halfseen:rgb,halfseen:pose", "epochs": 3, "seeds": 2}
    first = hs.compare(scene.train, scene.test, **options, also=[scene.folder])
    assert first.method.tolist() == ["halfseen:rgb"] * 2 + ["halfseen:pose"] * 2
    assert first.mean_mAP[0] == first.mean_mAP[1] != first.mean_mAP[2]
    assert first.wilcoxon_p.isna().tolist() == [True, True, False, False]
    assert f"{100 * first.mean_mAP[2]:.1f}" in (tmp_path / "compare.md").read_text()

    monkeypatch.setattr(trial, "carry_out", lambda *_: pytest.fail("trained again"))
    assert hs.compare(scene.train, scene.test, **options).mean_mAP.tolist() == first.mean_mAP[::2].tolist()
    with pytest.raises(pytest.fail.Exception):
        hs.compare(scene.train.assign(end=scene.train.end - 0.01), scene.test, **options)


def test_compare_refuses_a_subject_on_both_sides(scene, tmp_path):
    train, test = scene.train.assign(subject=scene.train.video), scene.test.assign(subject="a")
    with pytest.raises(hs.InputError, match="share the subject 'a'"):
        hs.compare(train, test, **scene.inputs, output=tmp_path, group="subject")


def test_stress_judges_the_time_that_score_does(scene):
    model = hs.train(scene.train, **scene.inputs, streams="rgb", epochs=3)
    part = scene.test.groupby("video").head(4)
    found = model.predict(**scene.inputs, only=part, all=True)
    scores = []
    for labelled in ("part", "all"):
        scores.append(hs.stress(model, part, **scene.inputs, kinds="limbs", labelled=labelled).mean_mAP[0])
        assert scores[-1] == pytest.approx(hs.score(part, found, labelled=labelled)["mean_mAP"], abs=2e-3)
    assert scores[0] > scores[1]


def test_compare_asks_about_the_test_labels_before_it_trains(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "carry_out", lambda *_: pytest.fail("trained"))
    shutil.copytree(scene.folder / "features", tmp_path / "features")
    np.save(tmp_path / "features/long.npy", np.random.default_rng(0).random((4500, 16), "f"))
    test = table(("long", 300, 302, scene.train.label[0]))
    options = {"features": tmp_path / "features", "features_rate": 7.5, "methods": "halfseen"}
    with pytest.raises(hs.InputError, match="--labelled"):
        hs.compare(scene.train, test, **options, output=tmp_path / "out")
