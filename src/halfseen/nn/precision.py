"""bf16, where the hardware multiplies in it. Emulated, it is slower than fp32."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def mixed_precision(device: torch.device, wanted: bool) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_bf16(device))


def as_factor(x: Tensor) -> Tensor:
    """In the type that a product will want. Rounded early, it is half as much to copy."""
    return x.bfloat16() if torch.is_autocast_enabled(x.device.type) else x


def with_bf16_matrices(network: Network) -> Network:
    """A copy for `mixed_precision`, which would otherwise round every matrix again at every pass."""
    matrices = [layer.weight for layer in network.modules() if isinstance(layer, nn.Linear)]
    return copy.deepcopy(network, {id(x): nn.Parameter(x.bfloat16(), requires_grad=False) for x in matrices})
