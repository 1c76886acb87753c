"""The state of a training run, saved by elapsed time, so that a killed run goes on from where it was."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from halfseen.core.atomic import written_whole
from halfseen.progress import say

EVERY_S = 15.0
LEAST_RATIO = 30  # of time spent training to time spent saving


class Stateful(Protocol):
    def state_dict(self) -> Mapping[str, Tensor]: ...
    def load_state_dict(self, state: Mapping[str, Tensor], /) -> Any: ...


class Checkpoint:
    """A rerun must `keep` the same things in the same order. Without a `path`, nothing is saved."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._due = time.monotonic() + EVERY_S
        self._kept: list[Stateful] = []
        self._saved: dict[str, Tensor] = {}
        if path:
            with suppress(OSError, SafetensorError):
                self._saved = {name: tensor.clone() for name, tensor in load_file(path).items()}
                say("Going on from where an earlier run stopped.")

    def keep(self, thing: Stateful) -> None:
        """Save `thing` from now on, and give it the state that it had in the earlier run, if it got that far."""
        if state := within(self._saved, str(len(self._kept))):
            thing.load_state_dict(state)
        self._kept.append(thing)

    def save_if_due(self) -> None:
        if self._path and (started := time.monotonic()) >= self._due:
            state = joined({str(index): thing.state_dict() for index, thing in enumerate(self._kept)})
            with suppress(OSError), written_whole(self._path) as draft:  # a full cache must not stop the training
                draft.write_bytes(save({name: tensor.contiguous().clone() for name, tensor in state.items()}))
            self._due = time.monotonic() + max(EVERY_S, LEAST_RATIO * (time.monotonic() - started))

    def discard(self) -> None:
        if self._path:
            with suppress(OSError):  # there may be none, or the cache may be read-only
                self._path.unlink()


def joined(states: Mapping[str, Mapping[str, Tensor]]) -> dict[str, Tensor]:
    return {f"{owner}/{name}": tensor for owner, state in states.items() for name, tensor in state.items()}


def within(state: Mapping[str, Tensor], owner: str) -> dict[str, Tensor]:
    return {name.removeprefix(f"{owner}/"): tensor for name, tensor in state.items() if name.startswith(f"{owner}/")}


def text_as_tensor(text: str) -> Tensor:
    return torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)


def tensor_as_text(tensor: Tensor) -> str:
    return tensor.numpy().tobytes().decode()
