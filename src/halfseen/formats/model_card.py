"""A saved model: `model.json`, and the weights that it names."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, field_validator

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.core.recording import POSE
from halfseen.core.region import WHOLE_PICTURE, Zone
from halfseen.core.skeleton import Skeleton
from halfseen.core.streams import StreamSpec
from halfseen.formats import migration
from halfseen.formats.outputs import Output, expanded
from halfseen.formats.reading import read_json, reading

FORMAT_VERSION = 2
CARD = "model.json"
WEIGHTS = r"^weights-[0-9a-f]{16}\.safetensors$"  # named for their content, which also shows any damage
MOST_STREAMS = 64
Tracking = Literal["wary", "trusting", "none"]  # format 1 trusted; a scene without people needs none
Share = Annotated[float, Field(ge=0, le=1)]
StreamName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
WANTED = "a model; restore it or train again"


class Card(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    format_version: int = FORMAT_VERSION
    task: str
    method: str
    classes: list[str] = Field(min_length=1, max_length=limits.CLASSES.most)
    inputs: dict[StreamName, StreamSpec] = Field(min_length=1, max_length=MOST_STREAMS)
    backbone: str | None = None  # the image model, if it is not the default
    tracking: Tracking = "wary"
    focus: tuple[Share, Share, Share, Share] = WHOLE_PICTURE  # where things move, in a scene without people
    people: int = Field(1, ge=1, le=limits.PEOPLE.most)
    zones: tuple[Zone, ...] = Field((), max_length=limits.PEOPLE.most)
    settings: dict[str, bool | int | float | str | None]
    seed: int
    parameters: int = 0
    held_out: list[str] = []
    held_out_scores: dict[str, float] = {}
    weights: str | None = Field(None, pattern=WEIGHTS)

    @field_validator("classes")
    @classmethod
    def _each_once(cls, classes: list[str]) -> list[str]:
        if repeated := [name for name, count in Counter(classes).items() if count > 1]:
            raise ValueError(f"the class {repeated[0]!r} is listed twice")
        return classes

    @field_validator("focus")
    @classmethod
    def _not_empty(cls, focus: tuple[float, ...]) -> tuple[float, ...]:
        if min(focus[2] - focus[0], focus[3] - focus[1]) < 0.1:
            raise ValueError("it must span a tenth of the picture or more")
        return focus

    @field_validator("inputs")
    @classmethod
    def _sound(cls, inputs: dict[str, StreamSpec]) -> dict[str, StreamSpec]:
        for name, spec in inputs.items():
            joints = spec.skeleton and (len(spec.skeleton.joints),)
            is_pose = spec.kind == "pose"
            if not (spec.shape and min(spec.shape) > 0 and spec.channels <= limits.CHANNELS.most and spec.rate_hz > 0):
                raise ValueError(f"{name} cannot have the shape {spec.shape} and the rate {spec.rate_hz}")
            if (joints or is_pose or name == POSE) and not (
                is_pose and joints and spec.shape in ((*joints, 2), (*joints, 3))
            ):
                raise ValueError(f"{name} needs a skeleton that fits its shape, {spec.shape}")
        return inputs

    @property
    def streams(self) -> list[str]:
        """The modalities, as `--streams` names them."""
        return list(dict.fromkeys(spec.modality for spec in self.inputs.values()))

    @property
    def skeleton(self) -> Skeleton | None:
        return self.inputs[POSE].skeleton if POSE in self.inputs else None


class ClipCard(Card, frozen=True):
    task: Literal["clips"] = "clips"


class DetectionCard(Card, frozen=True):
    task: Literal["detection"] = "detection"
    rate_hz: float = Field(gt=0, le=1000)  # the network's clock
    longest_s: float = Field(gt=0, le=1e6)
    step_s: float | None = Field(None, ge=1e-3, le=1e6)  # the median action, if the model gives each moment one class
    overlapping: list[tuple[str, str]] = []  # pairs of classes that were labelled at the same time
    points: dict[str, Annotated[float, Field(gt=0)]] = {}  # classes of point events, and the length learned for each
    per_person: bool = True  # whether people in company are searched one by one, or the scene as a whole
    together: list[str] = []  # classes that two people do together
    credits: bool = False  # whether the scene's actions go to the pose that earns them, as in format 1
    calibration: tuple[float, float] = (1.0, 0.0)
    threshold: float = Field(ge=0, le=1)
    updates: int = 0
    explained: float = Field(0, ge=0, le=1)  # the share of the labelled time in which some action went on


_AnyCard: TypeAdapter[ClipCard | DetectionCard] = TypeAdapter(
    Annotated[ClipCard | DetectionCard, Field(discriminator="task")]
)


def read_card(folder: Path) -> ClipCard | DetectionCard:
    """The card of the model in `folder`, in today's format."""
    fields = stored_fields(folder)
    with reading(folder / CARD, WANTED):
        return _AnyCard.validate_python(migration.card_fields(fields) if fields["format_version"] == 1 else fields)


def stored_fields(folder: Path) -> dict[str, Any]:
    """The card as it is written."""
    if not (folder / CARD).is_file():
        raise InputError(f"{folder}: there is no {CARD} here; give the folder that `halfseen train -o` made")
    with reading(folder / CARD, WANTED):
        fields: dict[str, Any] = read_json(_inside(folder, CARD), limits.CARD_BYTES)
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise InputError(f"its format, {version}, is newer than this halfseen's; upgrade halfseen")
        return fields


def read_weights(folder: Path, card: Card) -> bytes:
    with reading(folder / str(card.weights), WANTED):
        path = _inside(folder, str(card.weights))
        limits.ARRAY_BYTES.check(path.stat().st_size)
        if _name_of(weights := path.read_bytes()) != card.weights:
            raise InputError("the file is damaged; restore it or train again")
        return weights


def model_output(
    folder: str | os.PathLike[str], command: str = "train", overwrite: bool = False, inputs: Iterable[object] = ()
) -> Output:
    """The `folder` for a model, as `Output.folder` takes it."""
    return Output.folder(folder, command, overwrite, inputs, names=[CARD])


def write_model(output: Output, card: Card, weights: bytes) -> None:
    """An earlier model in `output` stays whole until the one rename that replaces its card."""
    card = card.model_copy(update={"weights": _name_of(weights)})
    with output.writing() as draft:
        (draft / str(card.weights)).write_bytes(weights)
        (draft / CARD).write_bytes(card.model_dump_json(indent=2).encode())


def model_files(model: object) -> list[Path]:
    """The files of `model`, if it is the folder of a saved one."""
    if not isinstance(model, str | os.PathLike):
        return []
    return [*expanded(model).glob(CARD), *expanded(model).glob("weights-*.safetensors")]


def _name_of(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    if path.resolve().parent != folder.resolve() or not path.is_file():
        raise InputError("it is missing, or links to somewhere outside the model's folder; put the file itself there")
    return path
