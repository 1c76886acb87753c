"""The image models that turn a close-up into tokens, by name: hand-built ones, and any that transformers loads."""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from halfseen.extraction import dinov2, model_files
from halfseen.hardware import device_named, gpu_fault, refuse_gpu, trial_picture

Backbone = Callable[[np.ndarray], np.ndarray]


class BackboneSpec(NamedTuple):
    name: str  # as given, but a folder is absolute
    identity: str  # changes whenever the outputs would
    size_px: int  # of each side of the picture
    width: int  # of one token


class Recipe(NamedTuple):
    """How a backbone is built. The last argument of each builder says whether patch tokens are wanted."""

    identity: str
    size_px: int
    width: int
    in_torch: Callable[[str, bool], Backbone]  # on the device named; a GPU is checked against "cpu"
    compiled: Callable[[bool], Backbone] | None = None  # a faster way for the processor


DEFAULT = "facebook/dinov2-small"
HAND_BUILT = {
    DEFAULT: Recipe("dinov2-small", dinov2.SIZE_PX, dinov2.WIDTH, dinov2.in_torch, dinov2.compiled),
}

_loading = threading.Lock()  # or threads that ask at once would each load their own


def describe(name: str) -> BackboneSpec:
    """What the backbone takes and gives.

    `name` is a Hugging Face image model, with `@REVISION` if wanted, or a folder that one was saved in. Unless it is
    hand-built, the first call fetches and tries it, and raises `InputError` if it cannot serve.
    """
    recipe = _recipe(name)
    folder = None if name in HAND_BUILT else model_files.folder_named(name)
    return BackboneSpec(str(folder or name), recipe.identity, recipe.size_px, recipe.width)


def backbone(name: str, device: str, with_patches: bool) -> Backbone:
    """A function from a square RGB uint8 picture of `size_px` to tokens x width. Any thread may call it.

    `name` is as for `describe`. `device` is `auto`, `cpu`, `cuda`, or what `device_named` made of one of them. The
    first token is the class token, or the pooled features of a model without one. `with_patches` adds the square grid
    of patch tokens, or the last feature map, row by row.
    """
    recipe = _recipe(name)
    device = device_named(device)
    with _loading:
        if device != "cpu":
            on_gpu, fault = _tried_on_gpu(recipe, with_patches)
            if not fault:
                return on_gpu
            refuse_gpu(device, f"{name} {fault}")
        return _on_processor(recipe, with_patches)


def _recipe(name: str) -> Recipe:
    if name in HAND_BUILT:
        return HAND_BUILT[name]
    with _loading:
        return _through_transformers(name, *model_files.locate(name))


@cache
def _through_transformers(name: str, folder: Path, identity: str) -> Recipe:
    from halfseen.extraction.image_model import ImageModel

    model = ImageModel(name, folder)
    return Recipe(identity, model.size_px, model.width, model.on_device)


@cache
def _on_processor(recipe: Recipe, with_patches: bool) -> Backbone:
    return recipe.compiled(with_patches) if recipe.compiled else recipe.in_torch("cpu", with_patches)


@cache
def _tried_on_gpu(recipe: Recipe, with_patches: bool) -> tuple[Backbone, str | None]:
    """The backbone, and why it may not be used, if so."""
    picture = trial_picture(recipe.size_px)
    expected = recipe.in_torch("cpu", with_patches)(picture)
    built = cache(lambda: recipe.in_torch("cuda", with_patches))  # building may be what fails

    def on_gpu(picture: np.ndarray) -> np.ndarray:
        return built()(picture)

    return on_gpu, gpu_fault(lambda: on_gpu(picture), expected)
