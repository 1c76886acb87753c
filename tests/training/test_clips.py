from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from scenes import spec_of
from scipy.io import savemat
from scipy.linalg import eigh
from sklearn.utils.estimator_checks import check_estimator

import halfseen as hs
from halfseen.core.skeleton import skeleton
from halfseen.core.streams import Poses
from halfseen.core.timeline import Timeline
from halfseen.demo.worker import ACTIONS, perform
from halfseen.extraction.streams.depth import projections
from halfseen.formats.depth import read_depth
from halfseen.formats.poses import write_poses
from halfseen.formats.video import write_video
from halfseen.methods.classifiers import CLASSIFIERS
from halfseen.methods.late_fusion.posec3d import heatmaps
from halfseen.methods.roc_gcn.drop import AdaptiveDrop
from halfseen.nn.classifier import Clip
from halfseen.nn.skeletons import PoseBatch


@dataclass
class Clips:
    folder: Path
    train: pd.DataFrame
    test: pd.DataFrame

    @property
    def inputs(self):
        return {
            "pose": self.folder / "poses",
            "features": self.folder / "features",
            "features_rate": 15,
            "depth": self.folder / "depth",
        }


def drawn_depth(poses):
    frames = np.zeros((len(poses.keypoints), 60, 80), np.uint16)
    for frame, joints in zip(frames, (poses.keypoints[:, 0] / 6).astype(int), strict=True):
        for number, ends in enumerate(zip(joints, joints[poses.skeleton.parents], strict=True)):
            cv2.line(frame, *ends, 3000 - 300 * (number in (9, 10)), 3)
    return frames


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """The demo's worker, an action a clip."""
    folder, rng, rows = tmp_path_factory.mktemp("clips"), np.random.default_rng(0), []
    for kind in ("features", "depth"):
        (folder / kind).mkdir()
    for person in range(8):
        performance = perform(rng, 480, 360, rounds=1)
        for start, end, label in performance.actions:
            frames, whole, name = slice(round(15 * start), round(15 * end)), performance.poses, f"clip{len(rows)}"
            poses = replace(whole, keypoints=whole.keypoints[frames], confidence=whole.confidence[frames])
            write_poses(poses, folder / "poses" / f"{name}.npz")
            np.save(
                folder / "features" / name,
                rng.normal(np.eye(8)[list(ACTIONS).index(label)], 1, (len(poses.keypoints), 8)),
            )
            savemat(folder / "depth" / f"{name}.mat", {"d_depth": drawn_depth(poses).transpose(1, 2, 0)})
            rows.append((name, label, person))
    labels = pd.DataFrame(rows, columns=["video", "label", "person"])
    return Clips(folder, labels[labels.person < 6], labels[labels.person >= 6])


@pytest.fixture(scope="module")
def default(clips):
    return hs.train(clips.train, **clips.inputs, epochs=60, group="person")


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("depth-cca", {}),
        ("roc-gcn", {"epochs": 40, "streams": "joint,bone", "settings": {"width": 8, "learning_rate": 0.03}}),
        ("late-fusion", {"epochs": 2, "settings": {"rule": "log-linear"}}),
        ("late-fusion", {"epochs": 45, "streams": "pose", "holdout": 0}),
    ],
)
def test_each_papers_method_names_new_clips_and_is_saved_whole(clips, tmp_path, method, options):
    model = hs.train(clips.train, **clips.inputs, method=method, **options)
    model.save(tmp_path)
    found = hs.load(tmp_path).predict(**clips.inputs, only=clips.test, all=True)
    pd.testing.assert_frame_equal(found, model.predict(**clips.inputs, only=clips.test, all=True))
    assert found.groupby("video").score.sum().tolist() == pytest.approx([1] * 8, abs=1e-4)
    assert hs.score(clips.test, found)["top1"] >= 0.75


@pytest.mark.filterwarnings("ignore:.*less to go by")
@pytest.mark.parametrize("given", [["pose"], ["depth"], ["features", "features_rate"]])
def test_the_default_stands_on_any_one_stream(clips, default, given):
    found = default.predict(**{name: clips.inputs[name] for name in given}, only=clips.test)
    assert list(found) == ["video", "label", "score"] and hs.score(clips.test, found)["top1"] >= 7 / 8
    assert clips.train.person[clips.train.video.isin(default.card.held_out)].nunique() == 1


def test_odd_clips_get_an_answer_or_a_message_and_stop_nothing(clips, tmp_path):
    shapes = {"one frame": (1, 1), "nobody": (9, 0), "empty": (0, 1)}
    for name, (frames, confidence) in shapes.items():
        keypoints = np.random.default_rng(0).random((frames, 1, 17, 2))
        np.savez(
            tmp_path / name,
            keypoints=keypoints,
            confidence=np.full((frames, 1, 17), confidence),
            fps=15,
            layout="coco17",
        )
    labels = pd.concat([clips.train, pd.DataFrame({"video": list(shapes), "label": clips.train.label[0]})])
    for method in ("halfseen", "roc-gcn"):
        with pytest.warns(hs.HalfseenWarning) as said:
            model = hs.train(labels, pose=[clips.inputs["pose"], tmp_path], method=method, epochs=1)
            found = model.predict(pose=tmp_path).set_index("video").score
        assert found["nobody"] == pytest.approx(0.25) and 0.25 < found["one frame"] <= 1 and "empty" not in found
        assert all(words in str([one.message for one in said]) for words in ("empty.npz", "a guess: nobody"))


def test_clips_from_videos_and_the_late_fusion_study(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for number in range(8):
        picture = cv2.resize(rng.integers(0, 256, (3, 3, 3) if number % 2 else (30, 1, 3), np.uint8), (64, 64))
        write_video(tmp_path / "videos" / f"{number}.mp4", [picture] * (1 + number % 3), 15)
        rows.append((str(number), "blotches" if number % 2 else "stripes"))
    labels = pd.DataFrame(rows, columns=["video", "label"])
    tables = hs.study("late-fusion", labels[:6], labels[6:], tmp_path / "videos", output=tmp_path / "out", epochs=1)
    assert tables["Without occlusion"].set_index("Method")["Top-1"][["RGB", "log-mean"]].tolist() == ["100.0"] * 2
    assert tables["Controls"].Hidden.tolist() == ["0%", "10%", "25%", "40%", "50%", "70%"]
    assert "Recovery" in (tmp_path / "out/index.html").read_text()


def test_stress_and_compare_take_clips(clips, default, tmp_path):
    results = hs.stress(default, clips.test, **clips.inputs, kinds="limbs", output=tmp_path / "stress")
    assert results.top1[0] == 1 and "really missing" in (tmp_path / "stress/index.html").read_text()
    options = {"depth": clips.inputs["depth"], "output": tmp_path / "compare"}
    compared = hs.compare(clips.train, clips.test, **options, methods="halfseen,depth-cca:filtration=false")
    assert compared.top1.min() >= 7 / 8 and compared.parameters.tolist() == [0, 4 * 16 + 4]


def test_scores_of_clips():
    truth = pd.DataFrame({"video": list("abcd"), "label": list("xxyy")})
    found = pd.DataFrame(
        [("a", "X", 0.9), ("b", "x", 0.2), ("b", "y", 0.8), ("c", "y", 0.6)], columns=["video", "label", "score"]
    )
    with pytest.warns(hs.HalfseenWarning, match="no answer"):
        scores = hs.score(truth, found)
    assert (scores["top1"], scores["top5"], scores["top1_by_class"]) == (0.5, 0.75, {"x": 0.5, "y": 0.5})
    assert scores["confusion"] == {"x": {"(none)": 0, "x": 1, "y": 1}, "y": {"(none)": 1, "x": 0, "y": 1}}
    with pytest.raises(hs.InputError, match="a second label"):
        hs.score(truth.assign(video="a"), found)


def test_the_four_rules_on_brought_tables(tmp_path):
    def expert(chances):
        return pd.DataFrame(
            [(f"c{n}", x, p) for n, row in enumerate(chances) for x, p in zip("xyz", row, strict=True)],
            columns=["video", "label", "score"],
        )

    first, second = expert([(0.7, 0.3, 0.0)]), expert([(0.0, 0.3, 0.7)])
    assert hs.fuse(first, second, rule="mean", all=True).score.tolist() == pytest.approx([0.35, 0.35, 0.3])
    assert hs.fuse(first, second).iloc[0].tolist() == ["c0", "y", pytest.approx(1, abs=1e-3)]
    # An expert that always names the next class is useless to a mean, and perfect for a head.
    truth = pd.DataFrame({"video": [f"c{n}" for n in range(30)], "label": list("xyz") * 10})
    shifted, blind = expert(np.eye(3)[(np.arange(30) + 1) % 3] * 0.97 + 0.01), expert(np.full((30, 3), 1 / 3))
    found = hs.fuse(shifted, blind, rule="log-linear", labels=truth[:21], truth=truth[21:], study=tmp_path)
    assert hs.score(truth[21:], found)["top1"] == 1 and len(found) == 9
    assert pd.read_csv(tmp_path / "without-occlusion.csv").set_index("Method")["Top-1"]["log-mean"] == 0
    with pytest.raises(hs.InputError, match="add up to 1"):
        hs.fuse(first[:1], second[:1])


def test_depth_reads_alike_from_each_format(tmp_path):
    depth = np.random.default_rng(0).integers(0, 5000, (11, 24, 32), np.uint16)
    savemat(tmp_path / "a.mat", {"anything": depth.transpose(1, 2, 0), "fps": 30})
    np.save(tmp_path / "b.npy", depth)
    np.save(tmp_path / "c.npy", depth.transpose(1, 2, 0))
    (tmp_path / "d").mkdir()
    for number, frame in enumerate(depth):
        cv2.imwrite(tmp_path / "d" / f"{number}.png", frame)
    assert all((read_depth(path) == depth).all() for path in tmp_path.iterdir())


def test_projections_go_by_the_body_not_by_its_place_or_unit():
    depth = drawn_depth(perform(np.random.default_rng(0), 480, 360, rounds=1).poses)[:30]
    views = projections(depth)
    assert views.shape == (3, 30, 48, 48) and views[0].max() == pytest.approx(1.5)
    assert (np.abs(projections(np.roll(depth, 9, 2) / 1000) - views) > 0.01).mean() < 0.002


def test_cbccca_solves_the_papers_eigenproblem_and_is_a_transformer():
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    x = rng.normal(size=(90, 7)) + rng.normal(size=(3, 7))[y]
    x[0] += 30  # an outlier, which the centres leave out
    centred = x - x.mean(0)
    members = [centred[y == label] for label in range(3)]
    centres = np.array([[c[abs(c - c.mean()) <= c.std()].mean() for c in own.T] for own in members])[y]
    m = (centres.T @ centres + 0.1 * centred.T @ centred) / 90
    squares = eigh(m[:4, 4:] @ np.linalg.inv(m[4:, 4:]) @ m[4:, :4], m[:4, :4], eigvals_only=True)
    fitted = hs.CBCCCA(split=4, ridge=0).fit(x, y)
    assert fitted.correlations_**2 == pytest.approx(squares[::-1][:3])
    assert fitted.first_weights_.T @ m[:4, :4] @ fitted.first_weights_ == pytest.approx(np.eye(3), abs=1e-6)
    check_estimator(hs.CBCCCA())


def built(method, shape, **settings):
    torch.manual_seed(0)
    return CLASSIFIERS[method].build(shape, CLASSIFIERS[method].settings_type.chosen(settings))


def test_published_sizes_and_every_weight_of_roc_gcn_learns():
    shape, rng = spec_of(60, layout="ntu25", coordinates=3, people=2), np.random.default_rng(0)
    for method, millions in (("roc-gcn", 2.5), ("late-fusion", 3.1)):
        assert sum(p.numel() for p in built(method, shape, published=True).parameters()) / 1e6 == pytest.approx(
            millions, abs=0.15
        )
    network = built("roc-gcn", shape, width=8)
    poses = [
        Poses(rng.random((20, n, 25, 3)), (rng.random((20, n, 25)) > 0.2) * 1.0, Timeline(30), shape.skeleton)
        for n in (1, 2, 2)
    ]
    network([Clip({"pose": one}) for one in poses]).square().sum().backward()
    assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []
    together, alone = (
        network.eval().log_probabilities([Clip({"pose": one}) for one in some])[0] for some in (poses, poses[:1])
    )
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)


def test_a_dropped_joint_takes_its_neighbours_with_it():
    drop = AdaptiveDrop(skeleton("kinect20"), 8, 3).joints
    with torch.no_grad():
        drop.of_max[-1].bias.fill_(99)[5] = -99  # the left elbow
    for mode in (drop.train, drop.eval):
        assert (mode()(torch.zeros(1, 8, 20, 3), (1, 3))[0] < 0.01).nonzero().ravel().tolist() == [4, 5, 6]


def test_a_mirror_swaps_sides():
    points = torch.arange(34.0).view(1, 1, 1, 17, 2).repeat(2, 1, 1, 1, 1)
    mirrored = PoseBatch(points, torch.ones(2, 1, 1, 17)).mirrored(skeleton("coco17"), torch.tensor([True, False]))
    assert mirrored.keypoints[:, 0, 0, [0, 9]].tolist() == [[[0, 1], [-20, 21]], [[0, 1], [18, 19]]]


def test_a_heatmap_peaks_at_the_joint_with_its_confidence():
    points = torch.tensor([[100.0, 50], [180, 130]]).view(1, 1, 1, 2, 2)
    maps = heatmaps(PoseBatch(points, torch.tensor([1.0, 0.5]).view(1, 1, 1, 2)), 5)[0, 0]
    assert [maps[0, 0, 0], maps[4, 4, 1], maps[0, 1, 0]] == pytest.approx([1, 0.5, np.exp(-1 / 0.72)], abs=1e-4)
