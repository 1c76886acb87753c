"""`export`: a detector as ONNX, for recordings of any length."""

import json
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from halfseen.core.errors import InputError
from halfseen.formats.finding import Place
from halfseen.formats.outputs import Output
from halfseen.learn.detection.model import DetectionModel
from halfseen.learn.loading import loaded
from halfseen.learn.train import AnyModel
from halfseen.nn.batch import Batch

TRACED_STEPS, OPSET = 205, 18
AXES = {
    **{name: {0: "steps"} for name in ("rgb", "rgb_seen")},
    **{name: {0: "steps", 1: "people"} for name in ("keypoints", "confidence")},
    **{name: {0: "points"} for name in ("scores", "spans")},
}


class _OneRecording(nn.Module):
    def __init__(self, model: DetectionModel) -> None:
        super().__init__()
        self.network = model.network

    def forward(self, rgb: Tensor, rgb_seen: Tensor, keypoints: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
        real = torch.ones_like(rgb_seen)[None]
        output = self.network(
            Batch(real, rgb[None], rgb_seen[None], keypoints[None], confidence[None], real.float() * 0)
        )
        spans = output.steps[:, None, None] + output.offsets[0] * output.offsets.new_tensor([-1, 1])
        return output.logits[0].sigmoid(), spans


def export(model: AnyModel | Place, output: Place, *, overwrite: bool = False) -> None:
    """The file's metadata holds the model's card and the constants that decode its output.

    `overwrite` replaces an `output` that `export` did not write, or that was changed since.
    """
    try:
        import onnx
    except ImportError as error:
        raise InputError('export needs the onnx package; run pip install "halfseen[onnx]"') from error
    model, path = loaded(model), Path(output)
    if not isinstance(model, DetectionModel):
        raise InputError("only detectors can be exported, and this model names clips")
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path}: name a file that ends in .onnx")
    target = Output.file(path, "export", overwrite)
    network, shape = model.network, model.network.shape
    joints = TRACED_STEPS, 2, len(shape.skeleton.joints) if shape.skeleton else 0
    with network.device:
        sample = (
            torch.ones(TRACED_STEPS, shape.rgb_channels),
            torch.ones(TRACED_STEPS, dtype=torch.bool),
            torch.ones(*joints, shape.coordinates),
            torch.ones(joints),
        )
    names: dict[str, Any] = {"input_names": [*AXES][:4], "output_names": [*AXES][4:], "dynamic_axes": AXES}
    decoding = {"soft_nms_sigma": network.soft_nms_sigma, "reach_steps": network.reach_steps}
    with target.writing() as draft, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(_OneRecording(model).eval(), sample, draft, opset_version=OPSET, dynamo=False, **names)
        exported = onnx.load(draft)
        exported.producer_name = "halfseen"
        onnx.helper.set_model_props(exported, {"card": model.card.model_dump_json(), "decoding": json.dumps(decoding)})
        onnx.save(exported, draft)
