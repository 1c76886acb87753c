"""What this machine has to work with."""

import ctypes
import os
import platform
import threading
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from halfseen.core.errors import InputError, warn

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # of glibc's mallopt
GPU_TOLERANCE = 0.05  # of a row's length; rounding to fp16 moves it far less


class Hardware(NamedTuple):
    device: str = "auto"  # of this machine
    ray: str | None = None  # the address of a cluster


ON_PROCESSOR = Hardware("cpu")


class AutoChoice(str):
    """A device that `auto` chose. Unlike one that the user named, it gives way to the processor if it fails later."""


# Callers read a device back from a network's weights, as plain "cuda", which no longer tells who chose it.
_auto_took_gpu = threading.Event()


def device_named(name: str) -> str:
    """`cpu` or `cuda`, for a `name` that is one of those or `auto`. A GPU must first match the processor."""
    if name == "cpu":
        return name
    import torch

    if name != "auto" and not (name == "cuda" and torch.cuda.is_available()):
        raise InputError(f"the device {name!r} is not available; use auto or cpu, or cuda where PyTorch sees a GPU")
    if not torch.cuda.is_available():
        return "cpu"
    device = AutoChoice("cuda") if name == "auto" or _auto_took_gpu.is_set() else name
    # PyTorch lists cards that it has no code for, and fails only at their first sum.
    if fault := _small_network_fault():
        refuse_gpu(device, f"a small test network {fault}")
        return "cpu"
    if name == "auto":
        _auto_took_gpu.set()
    return device


def gpu_fault(on_gpu: Callable[[], np.ndarray], expected: np.ndarray) -> str | None:
    """What is wrong, unless each row that `on_gpu` returns is close to the processor's row in `expected`."""
    try:
        errors = np.linalg.norm(on_gpu() - expected, axis=-1)
    except Exception as error:  # drivers and their libraries raise many kinds
        return f"failed on it ({first_line(error)})"
    if (errors <= GPU_TOLERANCE * np.linalg.norm(expected, axis=-1)).all():  # NaN fails this too
        return None
    return "gave other results on it than on the processor"


def refuse_gpu(device: str, fault: str) -> None:
    """Tell of the `fault`: in a warning if `auto` chose the `device`, and in an error if the user did."""
    if not isinstance(device, AutoChoice):
        raise InputError(f"the GPU cannot be used: {fault}. Use --device cpu, or a PyTorch that is built for this card")
    _warn_once(f"the GPU is not used: {fault}. Going on with the processor")


def trial_picture(size_px: int) -> np.ndarray:
    """A square RGB picture of coloured rings, `size_px` across and always the same."""
    rows, columns = np.indices((size_px, size_px)) / size_px
    radius = np.hypot(rows - 0.3, columns - 0.6)
    return (127.5 + 127 * np.sin(radius[..., None] * [11, 23, 47])).astype(np.uint8)


def first_line(error: Exception) -> str:
    """The start of another library's `error`, to quote in one of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


@cache
def _warn_once(message: str) -> None:
    warn(message)


@cache
def _small_network_fault() -> str | None:
    return gpu_fault(lambda: _small_network("cuda"), _small_network("cpu"))


def _small_network(device: str) -> np.ndarray:
    """An output and a gradient, as two rows, from the kinds of layer that our networks use."""
    import torch
    from torch.nn import functional as F

    rng = np.random.default_rng(0)
    with torch.inference_mode(False), torch.enable_grad():
        kernel = torch.tensor(rng.normal(0, 0.1, (64, 3, 4, 4)), dtype=torch.float32, device=device, requires_grad=True)
        matrix = torch.tensor(rng.normal(0, 0.1, (48, 64)), dtype=torch.float32, device=device)
        pixels = torch.tensor(trial_picture(32), device=device).permute(2, 0, 1)[None] / 127.5 - 1
        tokens = F.conv2d(pixels, kernel, stride=4).flatten(2).mT.contiguous()  # 1 x 64 patches x 64 channels
        tokens = F.layer_norm(tokens, [64])[None]
        output = F.gelu(F.linear(F.scaled_dot_product_attention(tokens, tokens, tokens), matrix))
        (gradient,) = torch.autograd.grad(output.square().sum(), kernel)
    return torch.stack([output.detach().flatten(), gradient.flatten()]).cpu().numpy()


@cache
def reuse_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and taking it again can cost as much as computing it."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 2**30)
