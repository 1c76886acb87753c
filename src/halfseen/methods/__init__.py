"""The table of methods. A new one is a module beside this file and a line here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from halfseen.core.errors import InputError
from halfseen.methods.actionformer import ActionFormer
from halfseen.methods.dyfadet import DyFADet, DyFADetPlus
from halfseen.methods.gated_srm import GatedSRM
from halfseen.methods.halfseen import Halfseen
from halfseen.nn.detector import Detector, Shape

RGB, POSE, BOTH = ("rgb",), ("pose",), ("rgb", "pose")


class Settings(BaseModel, extra="forbid", allow_inf_nan=False):
    """What `--set` may change."""

    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(ge=0)
    freeze: bool = False  # leave the weights that --init supplies as they are


class HalfseenSettings(Settings):
    learning_rate: float = Field(2e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    occluded_copies: int = Field(3, ge=0, le=20)  # of each training video, at most


class PaperSettings(Settings):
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
    settings_type: type[Settings]
    published: Schedule | None = None  # None for the default method, which has its own recipe

    def settings(self, chosen: Mapping[str, object]) -> Settings:
        try:
            return self.settings_type.model_validate(chosen)
        except ValidationError as error:
            known = ", ".join(self.settings_type.model_fields)
            faults = [f"{fault['loc'][0]}={fault['input']}: {fault['msg'].lower()}" for fault in error.errors()]
            raise InputError(*(f"the setting {fault}; this method has {known}" for fault in faults)) from error


def _srm(refined: bool, gated: bool) -> Method:
    def build(shape: Shape, settings: GateSettings) -> Detector:
        return GatedSRM(shape, refined, gated, gated and settings.gate_sees_confidence)

    return Method(build, (BOTH,), GateSettings if gated else PaperSettings, Schedule(55, 5))


METHODS = {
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


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]
