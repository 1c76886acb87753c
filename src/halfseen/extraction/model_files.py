"""Finds the files of a Hugging Face image model, in a folder or on the hub, and names their contents."""

import hashlib
import json
import os
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from halfseen.core.errors import InputError
from halfseen.extraction.weights import hub_file

CONFIG = "config.json"
PREPROCESSING = ("preprocessor_config.json", "processor_config.json")
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
IMAGE_SETTINGS = {"image_size", "num_channels", "vision_config"}
VIDEO_SETTINGS = {"num_frames", "frames_per_clip", "tubelet_size"}
REMEDY = "give an image model, such as microsoft/resnet-50 or google/vit-base-patch16-224"


def folder_named(name: str) -> Path | None:
    """The absolute path, if `name` is a folder."""
    path = os.path.expanduser(name)  # noqa: PTH111, as pathlib raises for an unknown user or a long name
    return Path(path).resolve() if os.path.isdir(path) else None  # noqa: PTH112


def locate(name: str) -> tuple[Path, str]:
    """The folder that holds the model called `name`, fetched if need be, and an identity that follows its contents."""
    if not find_spec("transformers"):
        raise InputError(f'the backbone {name} needs the transformers package; run pip install "halfseen[backbones]"')
    folder = folder_named(name)
    if not folder:
        return _fetched(name)
    paths = _needed(name, lambda file: folder / file if (folder / file).is_file() else None)
    paths += [folder / file for file in PREPROCESSING if (folder / file).is_file()]  # either may be the one in force
    try:
        digests = [_digest(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    except OSError as error:
        raise InputError(f"{error.filename}: it cannot be read ({error.strerror})") from error
    return folder, f"sha256:{hashlib.sha256(b''.join(digests)).hexdigest()[:32]}"


@cache
def _fetched(name: str) -> tuple[Path, str]:
    repository, _, revision = name.partition("@")

    def fetch(file: str, revision: str) -> Path | None:
        try:
            return hub_file(repository, file, revision)
        except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
            raise InputError(
                f"the backbone {name!r} is not a folder, and could not be fetched from Hugging Face "
                f"({type(error).__name__}). Check its spelling, as in microsoft/resnet-50, and connect once"
            ) from error

    config = fetch(CONFIG, revision or "main")
    if not config:
        raise InputError(f"the backbone {name!r} is not a folder, nor a Hugging Face model with a {CONFIG}; {REMEDY}")
    commit = config.parent.name  # the other files come from the same one
    _needed(name, lambda file: fetch(file, commit))
    return config.parent, f"{repository}@{commit}"


def _needed(name: str, find: Callable[[str], Path | None]) -> list[Path]:
    """The files that decide the outputs. The weights come last, so that a wrong kind of model costs no download."""
    config = find(CONFIG)
    if not config:
        raise InputError(f"{name}: there is no {CONFIG}; give the folder that save_pretrained wrote")
    settings = _read_json(config)
    if VIDEO_SETTINGS & {*settings, *(settings.get("vision_config") or {})}:
        raise InputError(f"{name} is a video model, and a backbone sees one picture at a time; {REMEDY}")
    if "vocab_size" in settings and not IMAGE_SETTINGS & {*settings}:
        raise InputError(f"{name} is a text or speech model; {REMEDY}")
    if "pretrained_cfg" in settings:
        raise InputError(f"{name} is a model for timm, and halfseen runs only those for transformers; {REMEDY}")
    preprocessing = next(filter(None, map(find, PREPROCESSING)), None)
    if not preprocessing:
        raise InputError(
            f"{name}: there is no {PREPROCESSING[0]} to give the pictures' size and normalisation; "
            f"save the model's image processor beside it, or {REMEDY}"
        )
    return [config, preprocessing, *_weights(name, find)]


def _weights(name: str, find: Callable[[str], Path | None]) -> list[Path]:
    if whole := find(WEIGHTS):
        return [whole]
    index = find(SHARD_INDEX)
    shards = sorted(set(_read_json(index).get("weight_map", {}).values())) if index else []
    if not shards or not all(shard.endswith(".safetensors") for shard in shards):
        raise InputError(
            f"{name}: there is no {WEIGHTS}. Other kinds of weights can run code, so they are not opened; "
            "if you trust them, load the model with transformers and save_pretrained it to a folder"
        )
    found = [path for path in map(find, shards) if path]
    if len(found) < len(shards):
        raise InputError(f"{name}: only {len(found)} of its {len(shards)} files of weights are there; copy it again")
    return found


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_bytes())}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path}: it cannot be read ({error}); save or fetch the model again") from error


@cache
def _digest(path: Path, size: int, modified_ns: int) -> bytes:
    """The size and time are here so that a file is read again once it has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
