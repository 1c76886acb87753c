"""`load`: a saved model, of either task."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.numpy import load as load_arrays

from halfseen.formats import migration
from halfseen.formats.discovery import Place
from halfseen.formats.model_card import CARD, ClipCard, read_card, read_weights, stored_fields
from halfseen.formats.outputs import expanded
from halfseen.formats.reading import reading
from halfseen.hardware import device_named
from halfseen.inference.detection import DetectionModel
from halfseen.inference.model import Model


def load(folder: Place, *, device: str = "auto") -> Model[Any, Any]:
    """Open a model that this release or an earlier one saved.

    Args:
        folder: The folder that `train` or `Model.save` made.
        device: auto, cpu or cuda.

    Returns:
        A model to `predict` with.

    Example:
        >>> found = hs.load("model").predict("videos/")
    """
    folder = expanded(folder)
    card = read_card(folder)
    hardware = device_named(device)
    model: Model[Any, Any]
    wanted = "a card for these weights; restore the model or train again"
    with reading(Path(folder, CARD), wanted, SafetensorError, RuntimeError), torch.random.fork_rng([]):
        if isinstance(card, ClipCard):
            from halfseen.inference.clips import ClipModel  # scikit-learn is slow to import

            model = ClipModel.untrained(card)
        else:
            model = DetectionModel.untrained(card)
        arrays = load_arrays(read_weights(folder, card))
        if stored_fields(folder)["format_version"] == 1:
            arrays = migration.weights(arrays, card.inputs)
        model.network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    model.network.to(hardware).eval()
    return model


def loaded(model: Model[Any, Any] | Place) -> Model[Any, Any]:
    return model if isinstance(model, Model) else load(model)
