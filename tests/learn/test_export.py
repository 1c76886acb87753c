import json

import numpy as np
import onnxruntime
import pytest
import torch

import halfseen as hs
from halfseen.learn.detection.detect import points_in
from halfseen.learn.detection.model import DetectionModel
from halfseen.learn.detection.steps import Steps


@pytest.mark.parametrize("method", ["halfseen", "gated-srm"])
def test_onnxruntime_agrees_at_any_length(model, tmp_path, method):
    if method != "halfseen":
        torch.manual_seed(0)
        model = DetectionModel.untrained(model.with_card(method=method, settings={}).card)
        for parameter in model.network.eval().parameters():  # wake the branches that start shut
            parameter.data.add_(0.02 * torch.randn_like(parameter))
        model.network.bf16 = False
    hs.export(model, tmp_path / "a.onnx")
    session, rng = onnxruntime.InferenceSession(tmp_path / "a.onnx"), np.random.default_rng(0)
    assert json.loads(session.get_modelmeta().custom_metadata_map["card"])["classes"] == model.card.classes
    for count, people in [(1, 1), (64, 3), (333, 1)]:
        keypoints, confidence = 100 * rng.random((count, people, 17, 2), "f"), rng.random((count, people, 17), "f")
        steps = Steps(rng.random((count, 16), "f"), np.ones(count, bool), keypoints, confidence, np.zeros(count))
        scores, spans = session.run(None, {one.name: getattr(steps, one.name) for one in session.get_inputs()})
        expected = points_in(model.network, steps, 0, slice(0, count))
        np.testing.assert_allclose(scores, expected.scores, atol=1e-3)
        np.testing.assert_allclose(spans, expected.spans, atol=0.05, rtol=1e-3)
