"""What one forward pass of a network costs: on the length that the papers quote, or on one clip."""

import timeit

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from halfseen.extraction.inputs import Source
from halfseen.inference.model import AnyModel
from halfseen.nn.batch import Batch, Signal
from halfseen.nn.classifier import Clip
from halfseen.nn.detector import Detector

STEPS = 2304


@torch.no_grad()
def cost(model: AnyModel, sources: list[Source]) -> dict[str, float]:
    network = model.network
    if isinstance(network, Detector):
        sample: object = _random_steps(network)
    else:
        sample = [max(map(Clip.of, model.recordings(sources[:8])), key=lambda clip: len(clip.streams))]
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:  # it cannot see into fused attention
        network(sample)
    seconds = min(timeit.repeat(lambda: getattr(out := network(sample), "logits", out).cpu(), number=1, repeat=4))
    return {
        "parameters": model.card.parameters,
        "GFLOPs": counter.get_total_flops() / 1e9,
        "latency_ms": 1000 * seconds,
    }


def _random_steps(network: Detector) -> Batch:
    streams = {}
    with network.device:
        for name, spec in network.spec.streams.items():
            values = torch.randn(1, STEPS, *((network.spec.people, *spec.shape) if spec.skeleton else (spec.channels,)))
            streams[name] = Signal(values, torch.ones(values.shape[:-1]))
        return Batch(torch.ones(1, STEPS, dtype=torch.bool), streams, torch.zeros(1, STEPS))
