import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scenes import steps_of

import halfseen as hs
from halfseen.inference import decoding
from halfseen.nn.batch import Candidates


def test_a_saved_model_gives_the_same_results(model, scene, tmp_path):
    for _ in range(2):  # the second replaces the first
        model.save(tmp_path / "model")
    again = hs.load(tmp_path / "model")
    pd.testing.assert_frame_equal(again.predict(**scene.inputs, all=True), model.predict(**scene.inputs, all=True))
    assert hs.info(tmp_path / "model")["parameters"] == sum(p.numel() for p in again.network.parameters())


def test_saving_never_replaces_somebody_elses_folder(model, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(hs.InputError, match="--overwrite"):
        model.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 3}, "upgrade halfseen"),
        ({"rate_hz": 0}, "rate_hz"),
        ({"people": 2}, "a card for these weights"),
        ({"inputs": {"pose": {"modality": "pose", "kind": "pose", "shape": [3, 2], "rate_hz": 1}}}, "needs a skeleton"),
    ],
)
def test_a_changed_model_names_the_cause(model, tmp_path, changes, cause):
    model.save(tmp_path)
    card = tmp_path / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | changes))
    with pytest.raises(hs.InputError, match=cause):
        hs.load(tmp_path)


def test_unlike_features_are_called_out(model, scene, tmp_path):
    values, inputs = np.load(scene.inputs["features"] / "a.npy"), scene.inputs | {"features": tmp_path}
    only = scene.train[:1]
    np.save(tmp_path / "a.npy", values * 20)
    with pytest.warns(hs.HalfseenWarning, match="unlike those the model learned from"):
        model.predict(**inputs, only=only)
    np.save(tmp_path / "a.npy", values[:, :9])
    with pytest.raises(hs.InputError, match=r"9 feature channels.*16 feature channels"):
        model.predict(**inputs, only=only)


def test_visible_and_trust_follow_a_hidden_stretch(model, scene, tmp_path):
    shutil.copy(scene.inputs["features"] / "new1.npy", tmp_path)
    fields, (_, start, end, _) = dict(np.load(scene.inputs["pose"] / "new1.npz")), scene.test.iloc[0]
    fields["confidence"][: round(15 * (start + end) / 2)] = 0
    np.savez(tmp_path / "new1.npz", **fields)
    trust = model.trust(pose=tmp_path, features=tmp_path, features_rate=7.5)
    assert trust.found.visible.tolist() == pytest.approx([0.5] + [1] * 7, abs=0.15)
    assert trust.steps.time[trust.steps.occluded].max() == pytest.approx((start + end) / 2, abs=0.2)
    assert trust.steps.gate[:5].max() < 1e-6 < 0.05 < trust.steps.gate[20:].min()
    assert trust.gate_drop > 0.5
    assert [axes.get_ylabel() for axes in hs.plot_trust(trust).axes[1:]] == ["pose\nconfidence", "gate\non pose"]


def test_windows_leave_no_seam(model, monkeypatch):
    rng = np.random.default_rng(0)
    rgb, keypoints = rng.random((701, 16), "f"), rng.random((701, 1, 17, 2), "f")
    steps = steps_of(rgb, keypoints, np.ones((701, 1, 17), "f"))
    whole = decoding.detect(model.network, steps)
    monkeypatch.setattr(model.network, "window_steps", 256)
    assert len([*decoding.windows(model.network, steps)]) > 2 and len(whole.scores) > 10
    for part, expected in vars(whole).items():
        np.testing.assert_allclose(getattr(decoding.detect(model.network, steps), part), expected, atol=1e-3)


def test_soft_nms_lowers_only_overlaps_of_the_same_class():
    scores = np.array([0.9, 0.8, 0.7, 0.6])
    order = decoding.soft_nms(np.array([[0, 10], [0, 5], [0, 10], [20, 30]]), np.array([0, 0, 1, 0]), scores, 0.5, 9)
    assert order == [0, 2, 3, 1]
    assert scores == pytest.approx([0.9, 0.8 * np.exp(-0.25 / 0.5), 0.7, 0.6])


def test_duplicates_go_and_labelled_overlaps_stay():
    found = Candidates(np.array([[0, 10], [2, 4], [0, 9], [0, 9], [10, 20]]), np.array([0, 0, 1, 2, 0]), np.ones(5))
    may_overlap = np.zeros((3, 3), bool)
    may_overlap[0, 2] = may_overlap[2, 0] = True
    assert decoding.without_duplicates(found, may_overlap).tolist() == [True, False, False, True, True]
