"""`load`: a saved model, of either task."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load as load_tensors

from halfseen.formats.finding import Place
from halfseen.formats.model_card import CARD, ClipCard, read_card, read_weights
from halfseen.formats.reading import reading
from halfseen.hardware import device_named
from halfseen.learn.detection.model import DetectionModel
from halfseen.learn.model import Model


def load(folder: Place, *, device: str = "auto") -> Model[Any, Any]:
    card, hardware = read_card(Path(folder)), device_named(device)
    model: Model[Any, Any]
    wanted = "a card for these weights; restore the model or train again"
    with reading(Path(folder, CARD), wanted, SafetensorError, RuntimeError), torch.random.fork_rng([]):
        if isinstance(card, ClipCard):
            from halfseen.learn.clips.model import ClipModel  # scikit-learn is slow to import

            model = ClipModel.untrained(card)
        else:
            model = DetectionModel.untrained(card)
        model.network.load_state_dict(load_tensors(read_weights(Path(folder), card)))
    model.network.to(hardware).eval()
    return model


def loaded(model: Model[Any, Any] | Place) -> Model[Any, Any]:
    return model if isinstance(model, Model) else load(model)
