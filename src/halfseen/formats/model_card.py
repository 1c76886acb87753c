"""`model.json`: everything about a saved model but its weights."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from halfseen.core.errors import InputError

FORMAT_VERSION = 1
CARD, WEIGHTS = "model.json", "weights.safetensors"

Share = Annotated[float, Field(ge=0, le=1)]


class Card(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    format_version: int = FORMAT_VERSION
    task: Literal["detection"] = "detection"
    method: str
    classes: list[str] = Field(min_length=1, max_length=10_000)
    streams: list[Literal["rgb", "pose"]] = Field(min_length=1)
    rate_hz: float = Field(gt=0, le=1000)  # the network's clock
    rgb_channels: int = Field(0, ge=0, le=100_000)
    extractor: str | None = None  # None for the user's own features
    features_rate_hz: float | None = None
    layout: str | None = None
    coordinates: Literal[2, 3] = 2
    people: int = Field(1, ge=1)
    longest_s: float = Field(gt=0, le=1e6)
    region: tuple[float, float, float, float] | None = None
    overlapping: list[tuple[str, str]] = []  # pairs of classes that were labelled at the same time
    calibration: tuple[float, float] = (1.0, 0.0)
    threshold: Share
    settings: dict[str, bool | int | float]
    seed: int
    updates: int = 0
    parameters: int = 0
    held_out: list[str] = []
    held_out_scores: dict[str, float] = {}


def read_card(folder: Path) -> Card:
    path = folder / CARD
    if not path.is_file():
        raise InputError(f"{folder}: there is no {CARD} here; give the folder that `halfseen train -o` made")
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path}: its format, {version}, is newer than this halfseen's; upgrade halfseen")
        return Card.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{path}: {fault['loc'][0]}: {fault['msg'].lower()}; restore it or train again") from error
    except (json.JSONDecodeError, UnicodeError, RecursionError, KeyError, TypeError) as error:
        raise InputError(f"{path}: the file is damaged or is not halfseen's; restore it or train again") from error


def check_replaceable(folder: Path) -> None:
    """Saving replaces the whole folder, so it must hold nothing but an earlier model."""
    if not folder.exists():
        return
    names = {path.name for path in folder.iterdir()} - {".DS_Store"} if folder.is_dir() else {folder.name}
    if names and not (
        folder.is_dir() and names == {CARD, WEIGHTS} and b'"format_version"' in (folder / CARD).read_bytes()
    ):
        raise InputError(f"{folder}: it holds something other than a model, which would be lost; choose a new folder")
