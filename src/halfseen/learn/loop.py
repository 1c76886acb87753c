"""The one training loop."""

import copy
import math
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Generic, TypeVar

import torch

from halfseen.core.errors import InputError
from halfseen.learn.crops import Sample
from halfseen.learn.steps import batch_of
from halfseen.methods import Settings
from halfseen.nn.detector import Detector

Network = TypeVar("Network", bound=Detector)

SLOWEST_AVERAGE = 0.999
PADDING_MULTIPLE = 32  # every new length costs the processor's kernels a set-up


def device_named(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda") or (name == "cuda" and not torch.cuda.is_available()):
        raise InputError(f"the device {name!r} is not available; use auto or cpu, or cuda where PyTorch sees a GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def mixed_precision(network: Detector) -> torch.autocast:
    """bf16 where the hardware multiplies in it. Emulated, it is slower than fp32."""
    if network.device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(network.device.type, torch.bfloat16, enabled=native and network.gains_from_bf16)


class Trainer(Generic[Network]):
    """AdamW with a linear warm-up and a cosine decay. `average` is the moving average of the weights."""

    def __init__(self, network: Network, settings: Settings, updates: int, warm_up_share: float) -> None:
        self.network, self.average = network.train(), copy.deepcopy(network).eval()
        self.updates, self.done = updates, 0
        self._warm_up, self._peak_rate = max(1, round(updates * warm_up_share)), settings.learning_rate
        self._learned = [p for p in network.parameters() if p.requires_grad]
        groups = [
            {"params": [p for p in self._learned if p.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [p for p in self._learned if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimiser = torch.optim.AdamW(groups, fused=True)
        self._averaged, self._current = (
            [x for x in module.state_dict().values() if x.is_floating_point()] for module in (self.average, network)
        )

    def run(self, batches: Iterable[list[Sample]], until: int, advance: Callable[[float], None]) -> None:
        for samples in islice(batches, until - self.done):
            batch = batch_of([pieces for pieces, _ in samples], self.network.device, PADDING_MULTIPLE)
            with mixed_precision(self.network):
                loss = self.network.loss(batch, [actions for _, actions in samples])
            self._optimiser.zero_grad()
            loss.backward()
            if not torch.nn.utils.clip_grad_norm_(self._learned, 1.0, foreach=True).isfinite():
                raise InputError(f"training diverged at learning_rate={self._peak_rate:g}; set a lower one")
            for group in self._optimiser.param_groups:
                group["lr"] = self._rate()
            self._optimiser.step()
            self.done += 1
            # At its full decay from the start, the average would still be mostly initial weights after a short run.
            torch._foreach_lerp_(self._averaged, self._current, max(9 / (9 + self.done), 1 - SLOWEST_AVERAGE))
            advance(1)

    def _rate(self) -> float:
        if self.done < self._warm_up:
            return self._peak_rate * (self.done + 1) / self._warm_up
        return (
            self._peak_rate * (1 + math.cos(math.pi * (self.done - self._warm_up) / (self.updates - self._warm_up))) / 2
        )
