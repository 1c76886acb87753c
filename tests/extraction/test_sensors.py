"""Sensors beside other streams, from the files to the results."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from crowds import crowd
from scenes import RATE_HZ, save_features, table

import halfseen as hs
from halfseen.core.errors import HalfseenWarning, Problems
from halfseen.extraction.inputs import Inputs
from halfseen.extraction.recordings import Needs, recordings
from halfseen.extraction.streams import extractors
from halfseen.formats.poses import write_poses
from halfseen.inference import watch
from halfseen.inference.detection import DetectionModel
from halfseen.studies.corruptions import KINDS

CLASSES = ("lift", "press")
DURATION_S = 40


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Features stand for the camera. Either they or the uneven logs spell out the actions."""
    folder = tmp_path_factory.mktemp("work")
    rng = np.random.default_rng(0)
    rows = []
    for name in ("a", "b", "new"):
        starts_s = np.arange(1, 37, 4) + rng.random(9)
        actions = [
            (start_s, start_s + 2, CLASSES[k % 2]) for k, start_s in zip(rng.permutation(9), starts_s, strict=True)
        ]
        save_features(folder / "features" / f"{name}.npy", actions, DURATION_S, rng, CLASSES)
        times_s = np.r_[0, np.sort(rng.uniform(0, DURATION_S, 1500))]
        log = pd.DataFrame(rng.normal(0, 0.2, (len(times_s), 2)), columns=CLASSES)
        for start_s, end_s, label in actions:
            log.loc[(times_s >= start_s) & (times_s <= end_s), label] += 1
        (folder / "logs").mkdir(exist_ok=True)
        log.assign(time_ms=1000 * times_s).to_csv(folder / "logs" / f"{name}.csv", index=False)
        rows += [(name, *action) for action in actions]
    labels = table(*rows)
    inputs = {"features": folder / "features", "features_rate": RATE_HZ, "sensors": folder / "logs"}
    return labels[labels.video != "new"], labels[labels.video == "new"], inputs


@pytest.fixture(scope="module")
def trained(work):
    return hs.train(work[0], **work[2], epochs=60, holdout=0)


def streams_of(sources):
    return [source.given.scene.streams for source in sources]


@pytest.mark.filterwarnings("ignore::halfseen.HalfseenWarning")
@pytest.mark.parametrize(("lost", "works"), [(["rgb"], True), (["sensors"], True), (["rgb", "sensors"], False)])
def test_the_gate_falls_back_on_what_is_left(work, trained, lost, works):
    _, truth, inputs = work
    *_, recording = trained.recordings(trained.sources(Inputs(**inputs)))
    for modality in lost:
        recording = KINDS[f"{modality}-lost"].corrupt(recording, 1.0, np.random.default_rng(0))
    assert (hs.score(truth, trained.results(iter([recording])))["event_f1"] > 0.85) == works


def test_a_recording_without_its_file_is_predicted_from_the_rest(work, trained):
    _, truth, inputs = work
    with pytest.warns(HalfseenWarning, match="new has no sensors"):
        found = trained.predict(only=truth, **inputs | {"sensors": inputs["sensors"] / "a.csv"})
    assert hs.score(truth, found)["event_f1"] > 0.85


def test_columns_go_by_name_and_arrays_by_order(work, trained, tmp_path):
    log = pd.read_csv(work[2]["sensors"] / "new.csv")
    log.to_csv(tmp_path / "a.csv", index=False)
    log.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1).to_csv(tmp_path / "b.csv", index=False)
    np.save(tmp_path / "c.npy", np.tile([1.0, 2.0], (100, 1)))
    with pytest.warns(HalfseenWarning, match="has no rgb"):
        a, b, c = streams_of(trained.sources(Inputs(sensors=tmp_path, sensors_rate=10)))
    np.testing.assert_array_equal(a["sensors"].values, b["sensors"].values)
    assert c["sensors"].spec == a["sensors"].spec == trained.card.inputs["sensors"]
    log.drop(columns="press").to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(hs.InputError, match=r"b\.csv: it has no readings of 'press'"):
        trained.predict(sensors=tmp_path, sensors_rate=10)


def test_each_folder_is_a_stream_and_a_model_tells_them_apart(work, tmp_path):
    labels, _, inputs = work
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((10 * DURATION_S, 5)))
    both = {"sensors": [inputs["sensors"], tmp_path], "sensors_rate": 10}
    with pytest.warns(HalfseenWarning, match="b lacks a file of sensors"):
        model = hs.train(labels, **inputs | both, streams="sensors", epochs=1, holdout=0)
    assert {name: spec.shape for name, spec in model.card.inputs.items()} == {"sensors": (2,), "sensors_2": (5,)}
    with pytest.warns(HalfseenWarning, match="a lacks a file of sensors"):
        (streams,) = streams_of(model.sources(Inputs(sensors=tmp_path, sensors_rate=10)))
    assert streams["sensors_2"].confidence.all() and not streams["sensors"].confidence.any()
    with pytest.raises(hs.InputError, match="sensors alone"):
        hs.watch(model, "unopened.mp4")


def test_a_short_log_is_unseen_after_its_end_and_a_short_array_is_refused(work, tmp_path):
    inputs = work[2] | {"features": work[2]["features"] / "a.npy", "sensors": tmp_path, "sensors_rate": 20}
    pd.read_csv(work[2]["sensors"] / "a.csv").query("time_ms < 10000").to_csv(tmp_path / "a.csv", index=False)
    with pytest.warns(HalfseenWarning, match="lasts 10.0 s"):
        (streams,) = streams_of(Inputs(**inputs).sources(Problems()))
    assert streams["sensors"].confidence.mean() == pytest.approx(0.25, abs=0.01)
    (tmp_path / "a.csv").unlink()
    np.save(tmp_path / "a.npy", np.ones((10 * DURATION_S, 2)))
    Inputs(**inputs).sources(problems := Problems())
    assert "--sensors-rate: 10 would fit" in problems[0]


def test_stress_export_and_saving(work, trained, tmp_path):
    _, truth, inputs = work
    trained.save(tmp_path / "model")
    assert set(hs.stress(tmp_path / "model", truth, **inputs, kinds="sensors-lost").kind) == {"sensors-lost"}
    hs.export(trained, tmp_path / "a.onnx")
    names = [one.name for one in onnxruntime.InferenceSession(tmp_path / "a.onnx").get_inputs()]
    assert names == ["rgb", "rgb_seen", "sensors", "sensors_seen"]


def test_watch_says_that_it_goes_by_the_camera(trained, monkeypatch):
    inputs = {"motion": extractors(trained.options)["motion"].spec, "sensors": trained.card.inputs["sensors"]}
    model = DetectionModel.untrained(trained.with_card(inputs=inputs).card)
    monkeypatch.setattr(watch, "pictures", lambda source, certificate: iter([]))
    with pytest.warns(HalfseenWarning, match="camera alone"):
        hs.watch(model, 0)


def test_channels_of_unlike_units_all_count(trained):
    network = DetectionModel.untrained(trained.card).network
    readings = torch.randn(500, 2, generator=torch.Generator().manual_seed(0)) * torch.tensor([1e3, 1e-2])
    network.standardiser("sensors").observe(readings)
    np.testing.assert_allclose(network.standardiser("sensors")(readings).std(0), 1, atol=0.01)


def test_people_in_company_each_have_the_sensors_of_their_stay(tmp_path):
    poses, _ = crowd({"Ana": (200, 200), "Ben": (640, 200)}, 0)
    times_s = poses.timeline.to_seconds(np.arange(len(poses.confidence)))
    write_poses(poses.keeping(np.c_[times_s >= 0, times_s >= 6][..., None]), tmp_path / "a.npz")
    pd.DataFrame({"time": times_s, "ramp": times_s}).to_csv(tmp_path / "a.csv", index=False)
    sources = Inputs(pose=tmp_path / "a.npz", sensors=tmp_path / "a.csv").sources(Problems())
    (recording,) = recordings(sources, Needs(people=True))
    firsts = [track.streams["sensors"].values[0, 0] for track in recording.accompanied]
    assert firsts == pytest.approx([0, 6], abs=0.15)
