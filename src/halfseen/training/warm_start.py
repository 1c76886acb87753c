"""`--init`: starting from the weights of a trained model, for clips and detection alike."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor

from halfseen.core.errors import InputError
from halfseen.formats.model_card import Card
from halfseen.inference.model import AnyModel

OwnCard = TypeVar("OwnCard", bound=Card)
INHERITED_FIELDS = {"rate_hz", "longest_s", "step_s", "people"}  # they decide a network's clock and size


def continuing(card: OwnCard, init: AnyModel, build: Callable[[OwnCard], AnyModel]) -> OwnCard:
    """The `card` with the clock and size of `init`, once it is clear that its weights will fit what `build` makes."""
    old = init.card
    if old.task != card.task:
        raise InputError(f"--init names a model for {old.task}, and these labels are for {card.task}; name such a one")
    card = card.model_copy(update=old.model_dump(include=INHERITED_FIELDS))
    with torch.device("meta"):
        places = build(card).network.state_dict()
    fitting = _fitting(init, places)
    misfits = init.network.state_dict().keys() - fitting.keys()
    # With other classes, the layers that name them start afresh.
    if len(card.classes) != len(old.classes):
        misfits -= _naming_layers(old, build)
    if misfits or not fitting or (old.skeleton and old.skeleton != card.skeleton):
        raise InputError(
            f"the weights of that {old.method} model ({_inputs(old)}) do not fit {card.method} on these inputs "
            f"({_inputs(card)}); start from the same method and streams, or start a method from its own baseline"
        )
    return card


def inherit(model: AnyModel, init: AnyModel, freeze: bool = False) -> None:
    """Give `model` the weights of `init`. With `freeze`, those are not trained further."""
    weights = _fitting(init, model.network.state_dict())
    if model.card.classes != init.card.classes:
        naming = _naming_layers(init.card, type(init).untrained)
        weights = {name: tensor for name, tensor in weights.items() if name not in naming}
    model.network.load_state_dict(weights, strict=False)
    if freeze:
        for name, parameter in model.network.named_parameters():
            parameter.requires_grad = name not in weights
        if not any(parameter.requires_grad for parameter in model.network.parameters()):
            raise InputError("with freeze, this model has no weights left to learn; leave freeze out")


def _fitting(init: AnyModel, places: dict[str, Tensor]) -> dict[str, Tensor]:
    weights = init.network.state_dict()
    return {name: tensor for name, tensor in weights.items() if name in places and places[name].shape == tensor.shape}


def _naming_layers(card: OwnCard, build: Callable[[OwnCard], AnyModel]) -> set[str]:
    """The weights whose shape depends on the number of classes."""
    with torch.device("meta"):
        own = build(card).network.state_dict()
        wider = build(card.model_copy(update={"classes": [*card.classes, ""]})).network.state_dict()
    return {name for name, tensor in own.items() if tensor.shape != wider[name].shape}


def _inputs(card: Card) -> str:
    return ", ".join(
        spec.skeleton.name if spec.skeleton else f"{name} {spec.channels}" for name, spec in card.inputs.items()
    )
