"""What this machine has to work with."""

import ctypes
import os
import platform
from functools import cache
from typing import NamedTuple

from halfseen.core.errors import InputError

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # of glibc's mallopt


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


@cache
def reuse_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and taking it again can cost as much as computing it."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 2**30)
