"""The one training loop."""

import copy
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from halfseen.core.errors import InputError
from halfseen.nn.checkpoint import Checkpoint, joined, tensor_as_text, text_as_tensor, within
from halfseen.nn.precision import mixed_precision
from halfseen.progress import progress

Network = TypeVar("Network", bound=nn.Module)

SLOWEST_AVERAGE = 0.999


@dataclass(frozen=True)
class Recipe:
    """AdamW with a moving average of the weights, or Nesterov SGD without one. The rate first warms up linearly."""

    updates: int
    learning_rate: float
    weight_decay: float
    warm_up_share: float = 0.05
    sgd: bool = False
    drops: tuple[float, ...] = ()  # the shares of the run at which the rate falls tenfold; without any, a cosine
    bf16: bool = False  # whether the network's matrices are large enough to gain from it

    def rate(self, done: int) -> float:
        warm_up = max(1, round(self.updates * self.warm_up_share))
        if done < warm_up:
            return self.learning_rate * (done + 1) / warm_up
        if self.drops:
            return self.learning_rate * 0.1 ** sum(done >= share * self.updates for share in self.drops)
        return self.learning_rate * (1 + math.cos(math.pi * (done - warm_up) / (self.updates - warm_up))) / 2


@dataclass(frozen=True)
class TrainContext:
    """What one training run gives to every network that it trains."""

    rng: np.random.Generator
    epochs: int | None = None  # None leaves it to the method
    checkpoint: Checkpoint = field(default_factory=Checkpoint)

    def shuffled(self, count: int) -> "Shuffled":
        """Endless epochs over so many examples. A resumed run goes on from the same place in them."""
        self.checkpoint.keep(order := Shuffled(count, self.rng))
        return order

    def fit(self, network: nn.Module, recipe: Recipe, loss: Callable[[], Tensor], title: str) -> None:
        trainer = Trainer(network, recipe, self)
        with progress(title, recipe.updates) as advance:
            trainer.run(loss, recipe.updates, advance)
        trainer.finish()


class Shuffled:
    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._count = count
        self._rng = rng
        self._left: list[int] = []

    def of_this_epoch(self, most: int) -> list[int]:
        """The next examples, and fewer than `most` where the epoch ends."""
        order = self._left or self._rng.permutation(self._count).tolist()
        self._left = order[most:]
        return order[:most]

    def take(self, size: int) -> list[int]:
        """The next `size` examples, from as many epochs as that takes."""
        taken: list[int] = []
        while len(taken) < size:
            taken += self.of_this_epoch(size - len(taken))
        return taken

    def state_dict(self) -> dict[str, Tensor]:
        return {"left": torch.tensor(self._left, dtype=torch.int64)}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self._left = state["left"].tolist()


class Trainer(Generic[Network]):
    """`average` holds the weights to use."""

    def __init__(self, network: Network, recipe: Recipe, context: TrainContext) -> None:
        self.network = network.train()
        self.average = copy.deepcopy(network).eval()
        self.recipe = recipe
        self.done = 0
        self._context = context
        self._learned = [p for p in network.parameters() if p.requires_grad]
        groups = [
            {"params": [p for p in self._learned if p.ndim > 1], "weight_decay": recipe.weight_decay},
            {"params": [p for p in self._learned if p.ndim <= 1], "weight_decay": recipe.weight_decay * recipe.sgd},
        ]
        self._optimiser = (
            torch.optim.SGD(groups, momentum=0.9, nesterov=True)
            if recipe.sgd
            else torch.optim.AdamW(groups, fused=True)
        )
        self._averaged, self._current = (
            [x for x in module.state_dict().values() if x.is_floating_point()] for module in (self.average, network)
        )
        self._resumed: Mapping[str, Tensor] | None = None
        self._shown = 0
        context.checkpoint.keep(self)

    def run(self, loss: Callable[[], Tensor], until: int, advance: Callable[[float], None]) -> bool:
        """Update on each new `loss`. False if an earlier run went past `until`, and so did whatever follows it."""
        reached = not self._resumed or self.done < until
        if self._resumed and reached:
            torch.set_rng_state(self._resumed["torch_rng"])
            self._context.rng.bit_generator.state = json.loads(tensor_as_text(self._resumed["numpy_rng"]))
            self._resumed = None
        while self.done < until:
            self._context.checkpoint.save_if_due()
            self._update(loss)
            advance(self.done - self._shown)
            self._shown = self.done
        return reached

    def finish(self) -> None:
        self.network.load_state_dict(self.average.state_dict())
        self.network.eval()

    def _update(self, loss: Callable[[], Tensor]) -> None:
        recipe = self.recipe
        with mixed_precision(self._learned[0].device, recipe.bf16):
            value = loss()
        self._optimiser.zero_grad()
        value.backward()
        if not torch.nn.utils.clip_grad_norm_(self._learned, 40.0 if recipe.sgd else 1.0, foreach=True).isfinite():
            raise InputError(f"training diverged at learning_rate={recipe.learning_rate:g}; set a lower one")
        for group in self._optimiser.param_groups:
            group["lr"] = recipe.rate(self.done)
        self._optimiser.step()
        self.done += 1
        # At its full decay from the start, the average would still be mostly initial weights after a short run.
        share = 1 if recipe.sgd else max(9 / (9 + self.done), 1 - SLOWEST_AVERAGE)
        torch._foreach_lerp_(self._averaged, self._current, share)

    def state_dict(self) -> dict[str, Tensor]:
        moments = {str(index): state for index, state in self._optimiser.state_dict()["state"].items()}
        return {
            **joined({"network": self.network.state_dict(), "average": self.average.state_dict(), **moments}),
            "done": torch.tensor(self.done),
            "torch_rng": torch.get_rng_state(),
            "numpy_rng": text_as_tensor(json.dumps(self._context.rng.bit_generator.state)),
        }

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self.network.load_state_dict(within(state, "network"))
        self.average.load_state_dict(within(state, "average"))
        moments = {index: own for index in range(len(self._learned)) if (own := within(state, str(index)))}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        self.done = int(state["done"])
        self._resumed = state
