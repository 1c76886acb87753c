"""`export`: a detector as ONNX, for recordings of any length."""

import json
import math
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from halfseen.core.errors import InputError
from halfseen.core.recording import POSE
from halfseen.formats.discovery import Place
from halfseen.formats.outputs import Output
from halfseen.inference.detection import DetectionModel
from halfseen.inference.loading import loaded
from halfseen.inference.model import AnyModel
from halfseen.nn.batch import Batch, Signal
from halfseen.nn.detector import Segmenter

TRACED_STEPS = 205
OPSET = 18


class _OneRecording(nn.Module):
    """Takes each modality's streams side by side, as `extract -o` writes them."""

    def __init__(self, model: DetectionModel) -> None:
        super().__init__()
        self.network = model.network
        self.samples = {}  # of each input, by name
        spec = self.network.spec
        for modality in model.card.streams:
            if modality == POSE:
                self.samples["keypoints"] = torch.ones(TRACED_STEPS, 2, *spec.streams[POSE].shape)
                self.samples["confidence"] = self.samples["keypoints"][..., 0].clone()
            else:
                channels = sum(stream.channels for stream in spec.of_modality(modality).values())
                self.samples[modality] = torch.ones(TRACED_STEPS, channels)
                self.samples[f"{modality}_seen"] = torch.ones(TRACED_STEPS, dtype=torch.bool)
        self.samples["pose_lead"] = torch.ones(TRACED_STEPS)

    def forward(self, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        inputs = {name: tensor[None] for name, tensor in zip(self.samples, tensors, strict=True)}
        streams = {POSE: Signal(inputs["keypoints"], inputs["confidence"])} if "keypoints" in inputs else {}
        for modality in {spec.modality for spec in self.network.spec.streams.values()} - {POSE}:
            specs = self.network.spec.of_modality(modality)
            parts = inputs[modality].split([spec.channels for spec in specs.values()], -1)
            seen = inputs[f"{modality}_seen"].float()
            streams |= {name: Signal(part, seen) for name, part in zip(specs, parts, strict=True)}
        real = torch.ones_like(tensors[0].flatten(1)[None, :, 0])
        output = self.network(Batch(real.bool(), streams, inputs["pose_lead"] * real))
        spans = output.steps[:, None, None] + output.offsets[0] * output.offsets.new_tensor([-1, 1])
        scores = output.logits[0].sigmoid()
        return scores, spans if output.boundaries is None else output.boundaries[0]


def export(model: AnyModel | Place, output: Place, *, overwrite: bool = False) -> None:
    """Write a detector's network as ONNX. The file's metadata holds its card and the constants that decode its output.

    Args:
        model: A detector, or the folder of one.
        output: The .onnx file to write.
        overwrite: Replace a file that `export` did not write, or that was changed since.
    """
    try:
        import onnx
    except ImportError as error:
        raise InputError('export needs the onnx package; run pip install "halfseen[onnx]"') from error
    model = loaded(model)
    path = Path(output)
    if not isinstance(model, DetectionModel):
        raise InputError("only detectors can be exported, and this model names clips")
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path}: name a file that ends in .onnx")
    target = Output.file(path, "export", overwrite)
    network = model.network
    wrapper = _OneRecording(model).eval()
    sample = tuple(tensor.to(network.device) for tensor in wrapper.samples.values())
    axes = {name: {0: "steps", 1: "people"} if x.ndim > 2 else {0: "steps"} for name, x in wrapper.samples.items()}
    timing = "boundaries" if isinstance(network, Segmenter) else "spans"
    axes |= {"pose_lead": {0: "steps_or_1"}, "scores": {0: "points"}, timing: {0: "points"}}
    names: dict[str, Any] = {
        "input_names": [*wrapper.samples],
        "output_names": ["scores", timing],
        "dynamic_axes": axes,
    }
    decoding = {"soft_nms_sigma": network.soft_nms_sigma, "reach_steps": network.reach_steps}
    with target.writing() as draft, warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(wrapper, sample, draft, opset_version=OPSET, dynamo=False, **names)
        exported = onnx.load(draft)
        if any(one.name == "pose_lead" for one in exported.graph.input):  # a default makes it optional
            exported.graph.initializer.append(
                onnx.helper.make_tensor("pose_lead", onnx.TensorProto.FLOAT, [1], [math.nan])
            )
        exported.producer_name = "halfseen"
        onnx.helper.set_model_props(exported, {"card": model.card.model_dump_json(), "decoding": json.dumps(decoding)})
        onnx.save(exported, draft)
