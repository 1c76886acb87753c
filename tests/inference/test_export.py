import copy
import json

import numpy as np
import onnxruntime
import pytest
import torch
from scenes import steps_of

import halfseen as hs
from halfseen.inference.decoding import points_in
from halfseen.inference.detection import DetectionModel


@pytest.mark.parametrize("method", ["halfseen", "gated-srm"])
def test_onnxruntime_agrees_at_any_length(model, tmp_path, method):
    if method != "halfseen":
        torch.manual_seed(0)
        model = DetectionModel.untrained(model.with_card(method=method, settings={}).card)
        for parameter in model.network.eval().parameters():  # wake the branches that start shut
            parameter.data.add_(0.02 * torch.randn_like(parameter))
        model.network.bf16 = False
    model = copy.deepcopy(model)
    model.network.state_dict().get("gate.usual_lead", torch.zeros(())).fill_(0.2)
    hs.export(model, tmp_path / "a.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["card"])["classes"] == model.card.classes
    assert [one.name for one in session.get_inputs()] == ["rgb", "rgb_seen", "keypoints", "confidence"]
    rng = np.random.default_rng(0)
    for count, people, has_lead in [(1, 1, False), (64, 3, True), (333, 1, False)]:
        inputs = {
            "rgb": rng.random((count, 16), "f"),
            "rgb_seen": np.ones(count, bool),
            "keypoints": 100 * rng.random((count, people, 17, 2), "f"),
            "confidence": rng.random((count, people, 17), "f"),
        }
        if has_lead and method == "halfseen":
            inputs["pose_lead"] = rng.random(count, "f")
        steps = steps_of(inputs["rgb"], inputs["keypoints"], inputs["confidence"], inputs.get("pose_lead", np.nan))
        scores, spans = session.run(None, inputs)
        expected = points_in(model.network, steps, 0, slice(0, count))
        np.testing.assert_allclose(scores, expected.scores, atol=1e-3)
        np.testing.assert_allclose(spans, expected.spans, atol=0.05, rtol=1e-3)
