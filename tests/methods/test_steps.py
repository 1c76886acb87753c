"""Steps that follow each other without a pause: telling them from other labels, decoding them, and learning them."""

import itertools

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from scenes import RATE_HZ, table

import halfseen as hs
from halfseen.core.skeleton import skeleton_of
from halfseen.core.streams import StreamSpec
from halfseen.formats.annotations import Annotations
from halfseen.inference.decoding import detect
from halfseen.inference.detection import DetectionModel
from halfseen.inference.telling import StepTeller
from halfseen.inference.watch import _live
from halfseen.methods.halfseen.steps.measures import PoseMeasures
from halfseen.methods.halfseen.steps.order import Order, _best_path
from halfseen.nn.batch import Actions, Signal
from halfseen.nn.body import BodyFrame
from halfseen.nn.checkpoint import Checkpoint
from halfseen.nn.steps import Example, Steps, batch_of
from halfseen.training import timing
from halfseen.training.splits import parts_of, split_parts

CYCLE = "abcd"
CPU = torch.device("cpu")


def end_to_end(labels, lengths_s, video="v", start_s=0.0):
    edges_s = start_s + np.r_[0, np.cumsum(np.broadcast_to(lengths_s, len(labels)))]
    return pd.DataFrame({"video": video, "start": edges_s[:-1], "end": edges_s[1:], "label": list(labels)})


def annotations(rows):
    return Annotations(rows, {name: np.array([[0, own.end.max()]]) for name, own in rows.groupby("video")})


STEPS = end_to_end(CYCLE * 5, 2)
LATER = end_to_end(CYCLE * 5, 2, start_s=1)


@pytest.mark.parametrize(
    ("rows", "step_s"),
    [
        (STEPS, 2),
        (STEPS.assign(end=STEPS.end + np.resize([-0.1, 0.1], 20)), 2),  # sloppy boundaries
        (STEPS.drop(index=9), 2),  # one break
        (pd.concat([STEPS.assign(person="left"), LATER.assign(person="right")], ignore_index=True), 2),
        (pd.concat([STEPS, LATER], ignore_index=True), None),  # two things at once
        (pd.concat([STEPS, table(("v", 0, 9, "talk"))], ignore_index=True), None),
        (STEPS.assign(end=STEPS.end - 0.8), None),  # pauses
        (STEPS.drop(index=[3, 8, 13, 17]), None),  # most abut, with other things between
        (STEPS.assign(label="a"), None),
        (STEPS[:2], None),
    ],
)
def test_the_labels_tell_whether_they_are_steps(rows, step_s):
    assert timing.step_s(annotations(rows)) == step_s


def test_a_step_that_only_closes_the_recording_still_leaves_a_holdout():
    parts = parts_of(annotations(end_to_end(CYCLE * 4 + "z", 2)))
    train, (validation,) = split_parts(parts, 0.25, None, np.random.default_rng(0), are_steps=True)
    assert "".join(validation.actions.label) == CYCLE
    assert ["".join(part.actions.label) for part in train] == [CYCLE * 3, "z"]


@pytest.mark.parametrize("seed", range(5))
def test_the_best_path_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    evidence, begins, order, durations = (rng.normal(size=shape) for shape in [(7, 2), 7, (2, 2), (3, 2)])

    def total(spans, classes):
        score = sum(evidence[start:end, label].sum() for (start, end), label in zip(spans, classes, strict=True))
        score -= durations[np.diff(spans)[:, 0].clip(max=3) - 1, classes].sum()
        for (start, _), before, label in zip(spans[1:], classes, classes[1:], strict=False):
            score += begins[start] - order[before, label]
        return score

    cuts = itertools.chain(*(itertools.combinations(range(1, 7), count) for count in range(7)))
    best = max(
        total([*itertools.pairwise([0, *cut, 7])], classes)
        for cut in cuts
        for classes in itertools.product(range(2), repeat=len(cut) + 1)
    )
    found = _best_path(evidence, begins, order, durations)
    assert total(found.spans, found.classes) == pytest.approx(best)


@pytest.mark.parametrize(
    ("classes", "lengths"),
    [
        ([0, 1, 3, 0], 20),  # skipped
        ([0, 1, 1, 2], 20),  # repeated
        ([0, 2, 1, 3], 20),  # out of order
        ([0, 1, 2, 3], [20, 400, 20, 20]),  # slow
        ([0, 1, 2, 3], [20, 8, 20, 20]),  # quick
        ([0, 1, 4, 2], [20, 20, 300, 20]),  # a pause
    ],
)
def test_a_thousand_regular_cycles_do_not_overrule_the_picture(classes, lengths):
    order = Order(4, 20)
    order.observe([Actions(20 * np.c_[:4000, 1:4001], np.arange(4000) % 4)])
    edges = np.r_[0, np.cumsum(np.broadcast_to(lengths, 4))]
    probabilities = 0.04 + 0.8 * np.eye(5)[np.repeat(classes, np.diff(edges))]
    boundaries = np.where(np.isin(np.arange(edges[-1]), edges), 0.5, 0.01)
    found = order.decode(probabilities[:, :4], boundaries)
    expected = [[*span, label] for span, label in zip(itertools.pairwise(edges), classes, strict=True) if label < 4]
    assert np.c_[found.spans, found.classes].tolist() == expected


def test_order_settles_what_the_picture_leaves_open():
    order = Order(4, 20)
    order.observe([Actions(20 * np.c_[:40, 1:41], np.arange(40) % 4)])
    probabilities = np.repeat([[1, 0, 0, 0], [0, 0.48, 0, 0.52], [0, 0, 1, 0]], 20, 0)
    assert order.decode(probabilities, np.full(60, 0.1)).classes.tolist() == [0, 1, 2]


def test_live_steps_come_once_and_join_up_though_passes_differ_and_one_outlasts_the_window():
    truth = end_to_end("abcdabbcd", [2, 2, 2, 2, 50, 2, 2, 2, 2]).assign(person=None)
    rng = np.random.default_rng(0)
    teller = StepTeller(2)
    told = []
    for now_s in np.arange(0.5, 66.5, 0.5):
        edges_s = (np.r_[0, truth.end] + rng.uniform(-0.2, 0.2, 10)).clip(max(now_s - 20, 0), now_s)
        found = truth.assign(start=edges_s[:-1], end=edges_s[1:]).query("end > start")
        told += teller.new(found, now_s - 15, now_s if now_s < 66 else np.inf).to_dict("records")
    told = pd.DataFrame(told)
    assert told.label.tolist() == truth.label.tolist()
    assert told.start[1:].tolist() == told.end[:-1].tolist()
    assert told.end.to_numpy() == pytest.approx(truth.end, abs=0.2)


def test_one_brief_class_does_not_make_long_steps_costly():
    rows = end_to_end(CYCLE * 5, [0.1, 60, 60, 60] * 5)
    assert timing.rate_hz(rows, {"force": StreamSpec("sensors", "signal", (3,), 1000)}, 60) == pytest.approx(1, abs=0.1)


def animals(rng, steps=200, turning=0.3):
    """Steps x 2 x 3 joints, as complex numbers."""
    headings = np.exp(1j * rng.normal(0, turning, (steps, 2, 1)).cumsum(0))
    return 5 * headings.cumsum(0) + headings * np.array([20, 2j, -20]) + np.array([[0], [60]])


def animal_measures(observed):
    stream = StreamSpec("pose", "pose", (3, 2), RATE_HZ, skeleton=skeleton_of(["snout", "back", "tail"]))
    measures = PoseMeasures(stream, 2, 10).eval()
    frame = BodyFrame(stream.skeleton)

    def inputs(points):
        return (
            torch.view_as_real(torch.tensor(points, dtype=torch.complex64))[None],
            torch.ones(1, *points.shape),
            frame,
        )

    measures.observe(*inputs(observed))
    return lambda points: measures(*inputs(points)).values


def test_animals_are_measured_whichever_way_they_face_but_not_however_far_apart():
    points = animals(np.random.default_rng(0))
    measured = animal_measures(points)
    torch.testing.assert_close(measured(2 * np.exp(2j) * points + 300), measured(points), atol=0.05, rtol=0)
    torch.testing.assert_close(measured(points[:, ::-1].copy()), measured(points).flip(2))
    assert (measured(points + np.array([[0], [200]])) - measured(points)).abs().max() > 1


def test_bodies_that_keep_their_heading_are_measured_with_it():
    points = animals(np.random.default_rng(0), turning=0.005)
    measured = animal_measures(points)
    assert (measured(1j * points) - measured(points)).abs().max() > 1


def work(labels, lengths_s, rng):
    """Noise, in which two channels rise during each step."""
    counts = np.diff(np.rint(RATE_HZ * np.r_[0, np.cumsum(np.broadcast_to(lengths_s, len(labels)))])).astype(int)
    rising = np.eye(4)[np.repeat([CYCLE.index(label) for label in labels], counts)].repeat(2, 1)
    return (2 * rising + rng.normal(0, 0.4, rising.shape)).astype(np.float32)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """One labelled recording, with the same work in features and in sensors, and the model of it."""
    folder = tmp_path_factory.mktemp("steps")
    rng = np.random.default_rng(0)
    lengths_s = rng.uniform(1.2, 2.8, 40)
    inputs = {"features_rate": RATE_HZ, "sensors_rate": RATE_HZ}
    for name in ("features", "sensors"):
        (folder / name).mkdir()
        np.save(folder / name / "v.npy", work(CYCLE * 10, lengths_s, rng))
        inputs[name] = folder / name
    labels = end_to_end(CYCLE * 10, lengths_s)
    hs.train(labels, **inputs, epochs=120).save(folder / "model")
    return hs.load(folder / "model"), labels, inputs


def steps_of(model, *streams):
    signals = {name: Signal(x, x.any(1)) for name, x in zip(model.card.inputs, streams, strict=True)}
    return Steps(signals, np.full(len(streams[0]), np.nan, np.float32))


def found_in(model, *streams):
    """Each stream is unseen where it is 0."""
    return model.table("new", model.candidates(steps_of(model, *streams))).sort_values("start")


def test_every_moment_gets_one_step_without_a_threshold(job):
    model, labels, inputs = job
    found = model.predict(**inputs)
    assert found.label.tolist() == labels.label.tolist()
    assert found.start[1:].tolist() == found.end[:-1].tolist()
    assert found.end.to_numpy() == pytest.approx(labels.end, abs=0.3)
    assert model.card.held_out_scores["frame_accuracy"] > 0.85
    assert model.predict(**inputs, all=True).score.is_monotonic_decreasing
    assert len(model.predict(**inputs, threshold=found.score.nsmallest(5).max())) == len(found) - 4


def test_skipped_and_slow_steps_are_reported_as_they_happened(job):
    rng = np.random.default_rng(1)
    truth = end_to_end("abcdabdabcd", [2, 2, 2, 2, 2, 2, 2, 2, 9, 2, 2])
    found = found_in(job[0], *(work(truth.label, truth.end - truth.start, rng) for _ in range(2)))
    assert found.label.tolist() == truth.label.tolist()
    assert found.end.to_numpy() == pytest.approx(truth.end, abs=0.3)


@pytest.mark.parametrize("kind", ["unseen", "at rest", "another job"])
def test_what_matches_nothing_is_left_unnamed_unless_the_other_stream_knows(job, kind):
    rng = np.random.default_rng(1)
    sound, odd = (work(CYCLE * 8, 2, rng) for _ in range(2))
    odd[180:300] = {"unseen": 0, "at rest": odd[179], "another job": rng.normal(-2, 2, (120, 8))}[kind]
    found = found_in(job[0], odd, odd)
    assert not ((found.end > 26) & (found.start < 38)).any()
    assert (found.end - found.start).sum() > 42
    for streams in [(sound, odd), (odd, sound)]:
        assert "".join(found_in(job[0], *streams).label) == CYCLE * 8


def test_familiar_motion_names_nothing_in_a_picture_of_another_scene(job):
    rng = np.random.default_rng(1)
    inputs = {
        "appearance": StreamSpec("rgb", "embedding", (8,), RATE_HZ, "model/1"),
        "motion": StreamSpec("rgb", "grid", (2, 2, 2), RATE_HZ, "flow/1"),
    }
    model = DetectionModel.untrained(job[0].with_card(inputs=inputs).card)
    usual = work(CYCLE * 4, 2, rng)
    network = model.network.eval()
    network.remember([Example([steps_of(model, usual, usual)], Actions(np.array([[0, 240]]), np.array([0])))])

    def present(*streams):
        return network.opinions(batch_of([[steps_of(model, *streams)]], CPU)).present[0].mean(0).tolist()

    assert present(usual, usual) == [1, 1]
    assert present(usual, usual + 5) == [1, 0]
    assert present(usual + 5, usual) == [0, 0]


def test_experts_who_disagree_give_low_scores(job):
    rng = np.random.default_rng(1)
    agreed, disputed = (found_in(job[0], work(CYCLE * 4, 2, rng), work(other * 4, 2, rng)) for other in (CYCLE, "cdab"))
    assert disputed.score.median() < agreed.score.min()


def test_the_seams_of_a_long_recording_do_not_show(job, monkeypatch):
    network = job[0].network
    rng = np.random.default_rng(1)
    steps = steps_of(job[0], *(work(CYCLE * 25, 2, rng) for _ in range(2)))
    whole = detect(network, steps)
    monkeypatch.setattr(network, "window_steps", 100)
    assert sorted(detect(network, steps).spans.tolist()) == sorted(whole.spans.tolist())


def test_the_ends_of_a_recording_count_but_those_of_a_cameras_window_do_not(job):
    model = job[0]
    batch = batch_of([[steps_of(model, *[work(CYCLE * 4, 2, np.random.default_rng(1))] * 2)]], CPU)
    with torch.no_grad():
        differs = (_live(model).network(batch).logits != model.network(batch).logits).any(-1)[0]
    assert differs[[0, -1]].all()
    assert not model.network.is_live


def test_training_goes_on_from_a_model_of_steps_only_with_steps(job):
    model, labels, inputs = job
    more = hs.train(labels, **inputs, epochs=1, init=model, settings={"learning_rate": 1e-5})
    assert more.predict(**inputs).label.tolist() == labels.label.tolist()
    with pytest.raises(hs.InputError, match="model of steps"):
        hs.train(labels.assign(end=labels.end - 0.8), **inputs, epochs=1, init=model, labelled="all")


def test_an_interrupted_run_goes_on_to_the_same_model(job, monkeypatch):
    _, labels, inputs = job
    whole = hs.train(labels, **inputs, epochs=10)
    save_if_due = Checkpoint.save_if_due
    calls = itertools.count(1)

    def interrupting(self):
        self._due = 0
        save_if_due(self)
        if next(calls) == 9:  # after the gate was fitted
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save_if_due", interrupting)
    with pytest.raises(KeyboardInterrupt):
        hs.train(labels, **inputs, epochs=10)
    resumed = hs.train(labels, **inputs, epochs=10)
    assert next(calls) == 12
    assert resumed.card == whole.card
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict())


def test_onnxruntime_agrees_for_features_and_animals(job, tmp_path):
    rng = np.random.default_rng(0)
    pose = StreamSpec("pose", "pose", (3, 2), RATE_HZ, skeleton=skeleton_of(["snout", "back", "tail"]))
    card = job[0].with_card(inputs={"features": job[0].card.inputs["features"], "pose": pose}, people=2).card
    model = DetectionModel.untrained(card)

    def sample(count):
        keypoints = animals(rng, count).astype(np.complex64)[..., None].view(np.float32)
        confidence = rng.random((count, 2, 3), "f") * (rng.random((count, 2, 1)) < 0.7)
        inputs = {"rgb": rng.random((count, 8), "f"), "rgb_seen": rng.random(count) < 0.9}
        streams = {"features": Signal(*inputs.values()), "pose": Signal(keypoints, confidence)}
        batch = batch_of([[Steps(streams, np.full(count, np.nan))]], CPU)
        return inputs | {"keypoints": keypoints, "confidence": confidence}, batch

    model.network.eval().observe(sample(400)[1])
    hs.export(model, tmp_path / "a.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    for count in (9, 333):
        inputs, batch = sample(count)
        scores, boundaries = session.run(["scores", "boundaries"], inputs)
        with torch.no_grad():
            expected = model.network(batch)
        np.testing.assert_allclose(scores, expected.logits[0].sigmoid(), atol=2e-3)
        np.testing.assert_allclose(boundaries, expected.boundaries[0], atol=2e-3)
