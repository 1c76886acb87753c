"""`--init`: starting from the weights of a trained model."""

import torch

from halfseen.core.errors import InputError
from halfseen.formats.model_card import DetectionCard
from halfseen.learn.detection.model import DetectionModel
from halfseen.learn.model import Model
from halfseen.nn.detector import Detector


def continuing(card: DetectionCard, init: Model) -> DetectionCard:
    """Take over the clock and size of `init`, and check that its weights will fit."""
    old = init.card
    if not isinstance(old, DetectionCard):
        raise InputError("--init names a model of clips, and these labels have times; name a detector")
    card = card.model_copy(update={"rate_hz": old.rate_hz, "longest_s": old.longest_s, "people": old.people})
    with torch.device("meta"):
        shapes = {name: tensor.shape for name, tensor in DetectionModel.untrained(card).network.state_dict().items()}
    fits = all(shapes.get(name) == tensor.shape for name, tensor in _heritable(card, init).items())
    if not fits or (old.layout and old.skeleton != card.skeleton):
        raise InputError(
            f"the weights of that {old.method} model ({old.rgb_channels} feature channels, {old.layout or 'no'} poses) "
            f"do not fit {card.method} on these inputs ({card.rgb_channels}, {card.layout or 'no'}); start from the "
            "same method and streams, or start gated-srm or cnn-gate from actionformer"
        )
    return card


def _heritable(card: DetectionCard, init: Model) -> dict[str, torch.Tensor]:
    """With other classes, the layers that name them start afresh."""
    weights = init.network.state_dict()
    return weights if card.classes == init.card.classes else {k: v for k, v in weights.items() if "class_head" not in k}


def inherit(network: Detector, card: DetectionCard, init: Model, freeze: bool) -> None:
    weights = _heritable(card, init)
    network.load_state_dict(weights, strict=False)
    for name, parameter in network.named_parameters():
        parameter.requires_grad = not (freeze and name in weights)
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise InputError("with freeze, this model has no weights left to learn; leave freeze out")
