"""`train`: from labels and inputs to a model, of whichever task the labels ask for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, Unpack

import numpy as np
import torch

from halfseen.core.errors import InputError, Problems
from halfseen.extraction.backbones import DEFAULT
from halfseen.extraction.inputs import InputOptions, Inputs
from halfseen.extraction.streams.base import Options
from halfseen.formats.discovery import Place, Places
from halfseen.formats.labels import TableSource
from halfseen.formats.model_card import Card
from halfseen.hardware import device_named
from halfseen.inference.loading import loaded
from halfseen.inference.model import AnyModel
from halfseen.nn.checkpoint import Checkpoint
from halfseen.nn.loop import TrainContext
from halfseen.training.detection import plan_detection
from halfseen.training.request import Request, TrainingSet


class Plan(Protocol):
    """Everything that training can settle before any video is watched."""

    @property
    def card(self) -> Card: ...
    @property
    def given(self) -> TrainingSet: ...
    @property
    def request(self) -> Request: ...
    def fit(self, context: TrainContext, device: torch.device, init: AnyModel | None) -> AnyModel: ...


def train(
    labels: TableSource,
    videos: Places = None,
    *,
    method: str = "halfseen",
    streams: str | Sequence[str] | None = None,
    epochs: int | None = None,
    seed: int = 0,
    holdout: float = 0.2,
    group: str | None = None,
    subset: str | None = None,
    labelled: str | None = None,
    settings: Mapping[str, object] | None = None,
    backbone: str | None = None,
    init: Place | AnyModel | None = None,
    device: str = "auto",
    **inputs: Unpack[InputOptions],
) -> AnyModel:
    """Learn the labelled actions, or the classes of labelled clips.

    Args:
        labels: A table of video, start, end and label, with person if you like; of video and label, for clips; or
            another tool's file. A path or a DataFrame. Only the recordings that it names are used.
        videos: Videos, or folders of them. They may be left out if `inputs` has other streams.
        method: "halfseen", or a paper's, such as "gated-srm" or "roc-gcn".
        streams: Some of rgb, pose, sensors and depth. By default, all that the inputs give and the method takes.
        epochs: Passes over the labelled footage. By default, chosen from its length.
        seed: The same seed gives the same model.
        holdout: The share that is set aside to weigh the experts, calibrate scores and choose the threshold.
        group: A column of `labels`, such as the subject, whose values each stay on one side of that split.
        subset: One split, BORIS observation or ELAN tier of `labels`.
        labelled: "all" if time without a label was watched and is empty, "part" if it is unknown. By default, what
            the file states and the labels show.
        settings: The method's own, by name, as `--set` gives them.
        backbone: The image model, as a name on Hugging Face or a folder. By default, that of `init`, or DINOv2-small.
        init: A model, or its folder, whose weights to start from.
        device: auto, cpu or cuda.
        inputs: Other streams and how to read them: see `InputOptions`.

    Returns:
        A model to `predict` with or `save`.

    Example:
        >>> hs.train("labels.csv", "videos/").save("model")
    """
    request = Request(method, streams, settings or {}, epochs, holdout, group, seed, labelled)
    start = None if init is None else loaded(init)
    problems = Problems()
    given = training_set(
        labels, Inputs(videos, **inputs), problems, subset, backbone or (start.card.backbone if start else None)
    )
    return carry_out(plan(given, request, problems), device, start)


def training_set(
    table: TableSource, inputs: Inputs, problems: Problems, subset: str | None = None, backbone: str | None = None
) -> TrainingSet:
    labels = inputs.labels(table, problems, subset)
    if not (sources := inputs.sources(problems, labels, Options(backbone or DEFAULT, labels.is_clips))):
        problems.raise_any()
        raise InputError(f"{labels.source}: no action is labelled; add at least one")
    return TrainingSet(labels if problems else labels.of(source.given.name for source in sources), sources)


def plan(given: TrainingSet, request: Request, problems: Problems) -> Plan:
    """Raises every fault that it finds, with those already in `problems`."""
    if given.labels.is_clips:
        from halfseen.training.clips import plan_clips  # scikit-learn is slow to import

        return plan_clips(given, request, problems)
    return plan_detection(given, request, problems)


def key_of(planned: Plan, init: AnyModel | None = None) -> Path:
    weights = init and [float(tensor.double().sum()) for tensor in init.network.state_dict().values()]
    return planned.given.key(planned.card, planned.request, weights)


def carry_out(planned: Plan, device: str = "auto", init: AnyModel | None = None) -> AnyModel:
    hardware = torch.device(device_named(device))
    checkpoint = Checkpoint(key_of(planned, init))
    with torch.random.fork_rng([hardware] if hardware.type == "cuda" else []):
        torch.manual_seed(planned.card.seed)
        context = TrainContext(np.random.default_rng(planned.card.seed), planned.request.epochs, checkpoint)
        model = planned.fit(context, hardware, init)
    checkpoint.discard()
    return model.with_card(parameters=sum(p.numel() for p in model.network.parameters()))
