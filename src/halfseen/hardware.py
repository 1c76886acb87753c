"""What this machine has to work with."""

import os
from typing import NamedTuple

from halfseen.core.errors import InputError

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Hardware(NamedTuple):
    device: str = "auto"  # of this machine
    ray: str | None = None  # the address of a cluster


ON_PROCESSOR = Hardware("cpu")


def device_named(name: str) -> str:
    """`cpu` or `cuda`. `auto` is the best that is present."""
    if name == "cpu":
        return name
    import torch

    if name != "auto" and not (name == "cuda" and torch.cuda.is_available()):
        raise InputError(f"the device {name!r} is not available; use auto or cpu, or cuda where PyTorch sees a GPU")
    return "cuda" if torch.cuda.is_available() else "cpu"
