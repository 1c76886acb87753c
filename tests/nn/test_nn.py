import numpy as np
import pytest
import torch

from halfseen.core.skeleton import skeleton
from halfseen.demo.worker import perform
from halfseen.methods.halfseen import voting
from halfseen.nn import pyramid
from halfseen.nn.batch import Actions
from halfseen.nn.body import BodyFrame
from halfseen.nn.losses import distance_iou, focal


def test_losses_worked_by_hand():
    assert focal(torch.zeros(2), torch.tensor([1.0, 0.0])) == pytest.approx(np.log(2) / 4 * np.array([0.25, 0.75]))
    assert distance_iou(torch.tensor([1.0, 3.0]), torch.tensor([3.0, 1.0])) == pytest.approx(1 - 2 / 6 + (2 / 6) ** 2)


def test_pyramid_targets_follow_centre_and_range():
    points = [(step, stride) for stride in (1, 2, 4, 8, 16, 32) for step in range(0, 64, stride)]
    steps, strides = torch.tensor(points).T
    classes, offsets = pyramid.targets(steps, strides, Actions(np.array([[10, 20], [10, 20]]), np.array([0, 2])), 3)
    positive = classes.any(1)
    assert [point for point, chosen in zip(points, positive, strict=True) if chosen] == [(14, 2), (16, 2), (12, 4)]
    assert classes[positive].tolist() == [[1, 0, 1]] * 3
    assert offsets[positive].tolist() == [[4, 6], [6, 4], [2, 8]]


def test_votes_give_back_overlapping_actions():
    actions = Actions(np.array([[4.3, 20.6], [10, 14], [20.6, 30]]), np.array([0, 1, 0]))
    wanted = voting.targets([actions], voting.output(torch.zeros(1, 40, 8), torch.ones(1, 40, dtype=torch.bool)))
    spans = np.arange(40)[:, None, None] + (wanted.offsets[0].numpy() + 1e-6) * (-1, 1)
    found = voting.candidates(wanted.inside[0].numpy(), spans, np.ones(len(spans), bool))
    found = found[found.scores > 0.5]
    assert found.spans == pytest.approx(actions.spans, abs=0.01)
    assert found.classes.tolist() == [0, 1, 0]


def test_the_body_frame_ignores_place_size_and_hidden_legs():
    poses = perform(np.random.default_rng(0), 480, 360, 1).poses
    keypoints, confidence = torch.tensor(poses.keypoints)[None], torch.tensor(poses.confidence)[None]
    frame = BodyFrame(skeleton("coco17"))
    frame.observe(keypoints, confidence)
    upper = confidence * (torch.arange(17) < 13)
    moved = frame((3 * keypoints + 500) * upper[..., None], upper).joints
    torch.testing.assert_close(moved[..., :13, :], frame(keypoints, confidence).joints[..., :13, :], atol=0.02, rtol=0)
    assert not moved[..., 13:, :].any()
