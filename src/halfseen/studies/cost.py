"""What one forward pass of a network costs, at the length that the papers quote."""

import timeit

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from halfseen.nn.batch import Batch
from halfseen.nn.detector import Detector

STEPS = 2304


@torch.no_grad()
def cost(network: Detector) -> dict[str, float]:
    shape = network.shape
    joints = (1, STEPS, shape.people, len(shape.skeleton.joints) if shape.skeleton else 0)
    with network.device:
        real = torch.ones(1, STEPS, dtype=torch.bool)
        rgb, keypoints = torch.randn(1, STEPS, shape.rgb_channels), torch.randn(*joints, shape.coordinates)
        batch = Batch(real, rgb, real, keypoints, torch.ones(joints), torch.zeros(1, STEPS))
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:  # it cannot see into fused attention
        network(batch)
    seconds = min(timeit.repeat(lambda: network(batch).logits.cpu(), number=1, repeat=4))
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "GFLOPs": counter.get_total_flops() / 1e9,
        "latency_ms": 1000 * seconds,
    }
