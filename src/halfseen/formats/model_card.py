"""A saved model: `model.json`, and the weights that it names."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, field_validator

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.core.skeleton import Skeleton, skeleton, skeleton_of
from halfseen.formats.outputs import Output, expanded
from halfseen.formats.reading import read_json, reading

FORMAT_VERSION = 1
CARD = "model.json"
WEIGHTS = r"^weights-[0-9a-f]{16}\.safetensors$"  # named for their content, which also shows any damage
WANTED = "a model; restore it or train again"


class Card(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    format_version: int = FORMAT_VERSION
    task: str
    method: str
    classes: list[str] = Field(min_length=1, max_length=limits.CLASSES.most)
    streams: list[Literal["rgb", "pose", "depth"]] = Field(min_length=1)
    rgb_channels: int = Field(0, ge=0, le=limits.CHANNELS.most)
    extractor: str | None = None  # None for the user's own features
    features_rate_hz: float | None = Field(None, gt=0)
    layout: str | None = None
    joints: list[str] | None = Field(None, min_length=1, max_length=limits.JOINTS.most)  # if the layout is custom
    coordinates: Literal[2, 3] = 2
    people: int = Field(1, ge=1, le=limits.PEOPLE.most)
    region: tuple[float, float, float, float] | None = None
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

    @property
    def skeleton(self) -> Skeleton | None:
        return skeleton_of(self.joints) if self.joints else skeleton(self.layout) if self.layout else None


class ClipCard(Card, frozen=True):
    task: Literal["clips"] = "clips"


class DetectionCard(Card, frozen=True):
    task: Literal["detection"] = "detection"
    rate_hz: float = Field(gt=0, le=1000)  # the network's clock
    longest_s: float = Field(gt=0, le=1e6)
    overlapping: list[tuple[str, str]] = []  # pairs of classes that were labelled at the same time
    points: dict[str, Annotated[float, Field(gt=0)]] = {}  # classes of point events, and the length learned for each
    calibration: tuple[float, float] = (1.0, 0.0)
    threshold: float = Field(ge=0, le=1)
    updates: int = 0


_AnyCard: TypeAdapter[ClipCard | DetectionCard] = TypeAdapter(
    Annotated[ClipCard | DetectionCard, Field(discriminator="task")]
)


def read_card(folder: Path) -> ClipCard | DetectionCard:
    if not (folder / CARD).is_file():
        raise InputError(f"{folder}: there is no {CARD} here; give the folder that `halfseen train -o` made")
    with reading(folder / CARD, WANTED):
        fields = read_json(_inside(folder, CARD), limits.CARD_BYTES)
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise InputError(f"its format, {version}, is newer than this halfseen's; upgrade halfseen")
        return _AnyCard.validate_python(fields)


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
