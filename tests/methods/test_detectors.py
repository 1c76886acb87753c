from dataclasses import replace

import numpy as np
import pytest
import torch
from scenes import spec_of, steps_of
from torch.nn import functional as F

from halfseen.methods.actionformer import local_attention
from halfseen.methods.detectors import DETECTORS
from halfseen.methods.dyfadet import restricted_tanh
from halfseen.methods.gated_srm import Refinement
from halfseen.nn.batch import Actions
from halfseen.nn.steps import batch_of

CPU = torch.device("cpu")
SHAPE = spec_of(3, 12, "coco17", people=2)


def network(name, shape=SHAPE, **settings):
    torch.manual_seed(0)
    if name in ("actionformer", "dyfadet"):
        shape = replace(shape, streams=shape.of_modality("rgb"))
    return DETECTORS[name].build(shape, DETECTORS[name].settings_type.chosen(settings))


def steps(count, seed=0):
    rng = np.random.default_rng(seed)
    rgb, keypoints, confidence = (rng.random(size, "f") for size in [(count, 12), (count, 2, 17, 2), (count, 2, 17)])
    return steps_of(rgb, 100 * keypoints, confidence)


@pytest.mark.parametrize(
    ("name", "inputs", "classes", "parameters"),
    [
        ("actionformer", 1024, 32, 27_697_192),
        ("actionformer", 2048, 20, 29_251_612),
        ("gated-srm", 1024, 32, 33_553_448),
    ],
)
def test_published_sizes(name, inputs, classes, parameters):
    with torch.device("meta"):
        built = network(name, spec_of(classes, inputs, "body25"))
    assert sum(parameter.numel() for parameter in built.parameters()) == parameters


@pytest.mark.parametrize("name", DETECTORS)
def test_every_parameter_learns(name):
    built, batch = network(name), batch_of([[steps(70)], [steps(50, 1)]], CPU)
    actions = [Actions(np.array([[3.5, 9], [20, 60]]), np.array([0, 2])), Actions(np.zeros((0, 2)), np.zeros(0, int))]
    optimiser, learning = torch.optim.SGD(built.parameters(), 1e-3), set()
    for _ in range(3):  # layers behind one that starts at zero get their first gradient a step later
        built.loss(batch, actions).backward()
        learning |= {key for key, p in built.named_parameters() if p.grad is not None and p.grad.any()}
        optimiser.step()
    assert {key for key, _ in built.named_parameters()} - learning == set()


@pytest.mark.parametrize("name", DETECTORS)
def test_padding_and_batch_mates_change_nothing(name):
    built = network(name).eval()
    with torch.no_grad():
        for parameter in built.parameters():  # wake the branches that start shut
            parameter.add_(0.02 * torch.randn_like(parameter))
        alone, beside = built(batch_of([[steps(37)]], CPU)), built(batch_of([[steps(37)], [steps(90, 1)]], CPU, 32))
    torch.testing.assert_close(beside.logits[0, beside.mask[0]], alone.logits[0], atol=2e-3, rtol=1e-3)
    torch.testing.assert_close(beside.offsets[0, beside.mask[0]], alone.offsets[0], atol=2e-2, rtol=1e-3)


def test_local_attention_is_full_attention_within_nine_steps():
    query, key, value = torch.randn(3, 1, 75, 512, generator=torch.Generator().manual_seed(0))
    near = (torch.arange(75)[:, None] - torch.arange(75)).abs() <= 9
    expected = F.scaled_dot_product_attention(
        *(x.view(1, 75, 4, 128).transpose(1, 2) for x in (query, key, value)), near
    )
    attended = local_attention(query, key, value, torch.ones(1, 75, dtype=torch.bool))
    torch.testing.assert_close(attended, expected.transpose(1, 2).flatten(2))


def test_a_shut_dynamic_gate_can_open_again():
    x = torch.tensor([-3.0, 0.0, 1.5], requires_grad=True)
    gate = restricted_tanh(x)
    assert gate.tolist() == pytest.approx([0, 0, 0.4751], abs=1e-4)
    assert torch.autograd.grad(gate.sum(), x)[0].all()


def test_confidence_multiplies_attention():
    confidence = torch.tensor([[1.0, 0.5, 0.0, 0.5]])
    received = Refinement().received(torch.ones(1, 4, 512), confidence, torch.ones(1, 4, dtype=torch.bool))
    torch.testing.assert_close(received, torch.tensor([[2.0, 1.0, 0.0, 1.0]]), atol=1e-4, rtol=0)


def test_the_gate_starts_nearly_shut_and_may_be_given_confidence():
    batch = batch_of([[steps(10).with_stream("pose", confidence=np.full((10, 2, 17), 0.5, "f"))]], CPU)
    assert network("gated-srm")(batch).gate.detach() == pytest.approx(0.1192, abs=1e-4)
    assert network("gated-srm", gate_sees_confidence=True)(batch).gate.detach() == pytest.approx(0.0596, abs=1e-4)
