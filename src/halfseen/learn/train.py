"""`train`: from labels and inputs to a model, of whichever task the labels ask for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, Unpack

import numpy as np
import torch

from halfseen.core.errors import InputError, Problems
from halfseen.formats.finding import Place, Places
from halfseen.formats.labels import TableSource
from halfseen.formats.model_card import Card
from halfseen.hardware import device_named
from halfseen.learn.detection.train import plan_detection
from halfseen.learn.loading import loaded
from halfseen.learn.model import Model
from halfseen.learn.request import Lesson, Request
from halfseen.nn.checkpoint import Checkpoint
from halfseen.nn.loop import Course
from halfseen.perceive.identity import extractor_for
from halfseen.perceive.inputs import InputOptions, Inputs

AnyModel = Model[Any, Any]


class Plan(Protocol):
    """Everything that training can settle before any video is watched."""

    @property
    def card(self) -> Card: ...
    @property
    def lesson(self) -> Lesson: ...
    @property
    def request(self) -> Request: ...
    def teach(self, course: Course, device: torch.device, init: AnyModel | None) -> AnyModel: ...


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
    settings: Mapping[str, object] | None = None,
    init: Place | AnyModel | None = None,
    device: str = "auto",
    **inputs: Unpack[InputOptions],
) -> AnyModel:
    """Learn the actions in `labels` from the recordings it names."""
    request, problems = Request(method, streams, settings or {}, epochs, holdout, group, seed), Problems()
    planned = plan(lesson_of(labels, Inputs(videos, **inputs), problems, subset), request, problems)
    return carry_out(planned, device, None if init is None else loaded(init))


def lesson_of(table: TableSource, inputs: Inputs, problems: Problems, subset: str | None = None) -> Lesson:
    labels = inputs.labels(table, problems, subset)
    if not (sources := inputs.sources(problems, labels, extractor_for(labels.is_clips))):
        problems.raise_any()
        raise InputError(f"{labels.source}: no action is labelled; add at least one")
    return Lesson(labels if problems else labels.of(source.given.name for source in sources), sources)


def plan(lesson: Lesson, request: Request, problems: Problems) -> Plan:
    """Raises every fault that it finds, with those already in `problems`."""
    if lesson.labels.is_clips:
        from halfseen.learn.clips.train import plan_clips  # scikit-learn is slow to import

        return plan_clips(lesson, request, problems)
    return plan_detection(lesson, request, problems)


def key_of(planned: Plan, init: AnyModel | None = None) -> Path:
    weights = init and [float(tensor.double().sum()) for tensor in init.network.state_dict().values()]
    return planned.lesson.key(planned.card, planned.request, weights)


def carry_out(planned: Plan, device: str = "auto", init: AnyModel | None = None) -> AnyModel:
    hardware, checkpoint = torch.device(device_named(device)), Checkpoint(key_of(planned, init))
    with torch.random.fork_rng([hardware] if hardware.type == "cuda" else []):
        torch.manual_seed(planned.card.seed)
        course = Course(np.random.default_rng(planned.card.seed), planned.request.epochs, checkpoint)
        model = planned.teach(course, hardware, init)
    checkpoint.discard()
    return model.with_card(parameters=sum(p.numel() for p in model.network.parameters()))
