"""The table of detectors. A new one is a module beside this file and a line here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from halfseen.core.errors import InputError
from halfseen.core.streams import StreamSpec
from halfseen.methods.actionformer import ActionFormer
from halfseen.methods.dyfadet import DyFADet, DyFADetPlus
from halfseen.methods.gated_srm import GatedSRM
from halfseen.methods.halfseen import Halfseen, recipe
from halfseen.methods.halfseen.steps import HalfseenSteps
from halfseen.methods.halfseen.steps import recipe as step_recipe
from halfseen.methods.method import Method
from halfseen.methods.published import Schedule, features_rate_hz
from halfseen.methods.settings import DetectorSettings
from halfseen.nn.detector import Dataset, Detector, Fitted
from halfseen.nn.inputs import InputSpec
from halfseen.nn.loop import TrainContext

EITHER = (("rgb",), ("pose",))
BOTH = (("rgb", "pose"),)


class PaperSettings(DetectorSettings):
    learning_rate: float = Field(1e-4, gt=0)
    weight_decay: float = Field(0.05, ge=0)


class GateSettings(PaperSettings):
    gate_sees_confidence: bool = False


class DyFADetSettings(PaperSettings):
    weight_decay: float = Field(0.025, ge=0)


@dataclass(frozen=True, kw_only=True)
class DetectionMethod(Method[Detector]):
    settings_type: type[DetectorSettings] = field(kw_only=False)
    fit: Callable[[Any, Any, Dataset, TrainContext], Fitted]  # the recipe, from a network and its settings
    rate_hz: Callable[[Mapping[str, StreamSpec]], float | None] = lambda specs: None  # None leaves it to the labels
    for_steps: "DetectionMethod | None" = None  # takes its place where one action follows another without gaps


def _paper(
    build: Callable[[InputSpec, Any], Detector],
    settings: type[DetectorSettings],
    modalities: tuple[tuple[str, ...], ...],
    schedule: Schedule,
) -> DetectionMethod:
    return DetectionMethod(build, settings, modalities, fit=schedule.fit, rate_hz=features_rate_hz)


def _srm(refined: bool, gated: bool) -> DetectionMethod:
    def build(spec: InputSpec, settings: GateSettings) -> Detector:
        return GatedSRM(spec, refined, gated, gated and settings.gate_sees_confidence)

    return _paper(build, GateSettings if gated else PaperSettings, BOTH, Schedule(55, 5))


DETECTORS = {
    "halfseen": DetectionMethod(
        lambda spec, _: Halfseen(spec),
        recipe.HalfseenSettings,
        fit=recipe.fit,
        for_steps=DetectionMethod(lambda spec, _: HalfseenSteps(spec), step_recipe.StepSettings, fit=step_recipe.fit),
    ),
    "actionformer": _paper(lambda spec, _: ActionFormer(spec), PaperSettings, EITHER, Schedule(55, 5)),
    "cnn-concat": _srm(refined=False, gated=False),
    "srm-concat": _srm(refined=True, gated=False),
    "cnn-gate": _srm(refined=False, gated=True),
    "gated-srm": _srm(refined=True, gated=True),
    "dyfadet": _paper(lambda spec, _: DyFADet(spec), DyFADetSettings, EITHER, Schedule(200, 20)),
    "dyfadet-concat": _paper(lambda spec, _: DyFADet(spec), DyFADetSettings, BOTH, Schedule(200, 20)),
    "dyfadet-plus": _paper(lambda spec, _: DyFADetPlus(spec), DyFADetSettings, BOTH, Schedule(200, 20)),
}


def detector_named(name: str, step_s: float | None = None) -> DetectionMethod:
    """The method of that `name`; or with `step_s`, the usual length of a step, its form for steps if it has one."""
    if name not in DETECTORS:
        raise InputError(f"there is no method {name!r} for timed actions; choose from {', '.join(DETECTORS)}")
    return (step_s and DETECTORS[name].for_steps) or DETECTORS[name]
