"""The table of detectors. A new one is a module beside this file and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from halfseen.core.errors import InputError
from halfseen.methods.actionformer import ActionFormer
from halfseen.methods.dyfadet import DyFADet, DyFADetPlus
from halfseen.methods.gated_srm import GatedSRM
from halfseen.methods.halfseen import Halfseen
from halfseen.methods.settings import Settings
from halfseen.nn.detector import Detector, Shape

RGB, POSE, BOTH = ("rgb",), ("pose",), ("rgb", "pose")


class DetectorSettings(Settings):
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(ge=0)
    freeze: bool = False  # leave the weights that --init supplies as they are


class HalfseenSettings(DetectorSettings):
    learning_rate: float = Field(2e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    occluded_copies: int = Field(3, ge=0, le=20)  # of each training video, at most


class PaperSettings(DetectorSettings):
    learning_rate: float = Field(1e-4, gt=0)
    weight_decay: float = Field(0.05, ge=0)


class GateSettings(PaperSettings):
    gate_sees_confidence: bool = False


class DyFADetSettings(PaperSettings):
    weight_decay: float = Field(0.025, ge=0)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    warm_up_epochs: int


@dataclass(frozen=True)
class Method:
    build: Callable[[Shape, Any], Detector]
    streams: tuple[tuple[str, ...], ...]  # the combinations it can take, best first
    settings_type: type[DetectorSettings]
    published: Schedule | None = None  # None for the default method, which has its own recipe


def _srm(refined: bool, gated: bool) -> Method:
    def build(shape: Shape, settings: GateSettings) -> Detector:
        return GatedSRM(shape, refined, gated, gated and settings.gate_sees_confidence)

    return Method(build, (BOTH,), GateSettings if gated else PaperSettings, Schedule(55, 5))


DETECTORS = {
    "halfseen": Method(lambda shape, _: Halfseen(shape), (BOTH, RGB, POSE), HalfseenSettings),
    "actionformer": Method(lambda shape, _: ActionFormer(shape), (RGB, POSE), PaperSettings, Schedule(55, 5)),
    "cnn-concat": _srm(refined=False, gated=False),
    "srm-concat": _srm(refined=True, gated=False),
    "cnn-gate": _srm(refined=False, gated=True),
    "gated-srm": _srm(refined=True, gated=True),
    "dyfadet": Method(lambda shape, _: DyFADet(shape), (RGB, POSE), DyFADetSettings, Schedule(200, 20)),
    "dyfadet-concat": Method(lambda shape, _: DyFADet(shape), (BOTH,), DyFADetSettings, Schedule(200, 20)),
    "dyfadet-plus": Method(lambda shape, _: DyFADetPlus(shape), (BOTH,), DyFADetSettings, Schedule(200, 20)),
}


def detector_named(name: str) -> Method:
    if name not in DETECTORS:
        raise InputError(f"there is no method {name!r} for timed actions; choose from {', '.join(DETECTORS)}")
    return DETECTORS[name]
