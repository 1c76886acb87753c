"""DINOv2 as an OpenVINO graph."""

import platform
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from halfseen.extraction.dinov2 import EPSILON, HEADS, LAYERS, MEAN, PATCH_PX, PATCHES, STD, WIDTH, embedding
from halfseen.extraction.runtime import Network, ops, ov
from halfseen.extraction.weights import DINOV2

INT8_PAYS = platform.machine().lower() in ("x86_64", "amd64")
WEIGHT_LEVELS = 63  # seven bits: with eight, sums overflow on processors without VNNI
NORMAL_PEAK = 4.0  # rotated and normalised channels are close to a unit Gaussian

Affine = tuple[np.ndarray, np.ndarray]


def compiled(with_patches: bool, int8: bool = INT8_PAYS) -> Network:
    """From a square RGB picture to the class token, and then the patch tokens if they are wanted."""
    return Network(_graph, DINOV2, with_patches, int8)


def _graph(weights: Path, with_patches: bool, int8: bool) -> ov.Model:
    tensors = load_file(weights)
    turn = _rotation()

    def reading(x: ov.Node, norm: str, *layers: str) -> list[ov.Node]:
        """Layers that read the tokens through a layer norm, whose gain and shift are folded into them."""
        gain = tensors[f"{norm}.weight"]
        shift = tensors[f"{norm}.bias"]
        pairs = [(tensors[f"{layer}.weight"], tensors[f"{layer}.bias"]) for layer in layers]
        return _dense(_normalised(x), [((w * gain) @ turn.T, b + w @ shift) for w, b in pairs], int8, NORMAL_PEAK)

    def writing(x: ov.Node, layer: str, scale: str) -> ov.Node:
        into = turn * tensors[f"{scale}.lambda1"]
        return _dense(x, [(into @ tensors[f"{layer}.weight"], into @ tensors[f"{layer}.bias"])], int8)[0]

    picture = ops.parameter([1, PATCHES * PATCH_PX, PATCHES * PATCH_PX, 3], np.uint8)
    x = ops.matmul(_embedded(picture, tensors), _floats(turn), False, True)
    for index in range(LAYERS):
        at = f"encoder.layer.{index}"
        parts = reading(x, f"{at}.norm1", *(f"{at}.attention.attention.{part}" for part in ("query", "key", "value")))
        attended = ops.transpose(ops.scaled_dot_product_attention(*map(_split_heads, parts)), [0, 2, 1, 3])
        attended = ops.reshape(attended, [1, -1, WIDTH], False)
        if index == LAYERS - 1 and not with_patches:
            x, attended = (ops.slice(tokens, [0], [1], [1], [1]) for tokens in (x, attended))
        x = ops.add(x, writing(attended, f"{at}.attention.output.dense", f"{at}.layer_scale1"))
        hidden = ops.gelu(*reading(x, f"{at}.norm2", f"{at}.mlp.fc1"), "erf")
        x = ops.add(x, writing(hidden, f"{at}.mlp.fc2", f"{at}.layer_scale2"))
    (tokens,) = _dense(_normalised(x), [((turn * tensors["layernorm.weight"]).T, tensors["layernorm.bias"])], False)
    return ov.Model([tokens], [picture])


def _rotation() -> np.ndarray:
    """A rotation that commutes with layer norm. It spreads out DINOv2's few huge channels, so that int8 fits all."""
    rng = np.random.default_rng(0)
    bases = [np.linalg.qr(np.c_[np.ones(WIDTH), rng.normal(size=(WIDTH, WIDTH - 1))])[0] for _ in range(2)]
    return np.asarray(bases[0] @ bases[1].T, np.float32)


def _embedded(picture: ov.Node, tensors: dict[str, np.ndarray]) -> ov.Node:
    kernel, offsets, first = map(_floats, embedding(tensors))
    pixels = ops.divide(ops.subtract(ops.convert(picture, np.float32), _floats(MEAN)), _floats(STD))
    grid = ops.transpose(ops.reshape(pixels, [PATCHES, PATCH_PX, PATCHES, PATCH_PX * 3], False), [0, 2, 1, 3])
    tokens = ops.matmul(ops.reshape(grid, [1, PATCHES**2, -1], False), kernel, False, True)
    return ops.concat([first, ops.add(tokens, offsets)], 1)


def _dense(x: ov.Node, layers: list[Affine], int8: bool, peak: float | None = None) -> list[ov.Node]:
    """Apply each layer to `x`. Without a known `peak`, int8 scales each token by its own, so nothing is calibrated."""
    if not int8:
        return [ops.add(ops.matmul(x, _floats(weight), False, True), _floats(bias)) for weight, bias in layers]
    if peak is None:
        peaks = ops.maximum(ops.reduce_max(ops.abs(x), [-1], True), _floats(1e-6))
        products = _dense(ops.divide(x, peaks), [(weight, 0 * bias) for weight, bias in layers], int8, 1)
        return [ops.add(ops.multiply(y, peaks), _floats(bias)) for y, (_, bias) in zip(products, layers, strict=True)]
    quantised = ops.fake_quantize(x, *[_floats(-peak * 128 / 127), _floats(peak)] * 2, 256)
    outputs = []
    for weight, bias in layers:
        unit = np.abs(weight).max(1, keepdims=True).clip(1e-12) / WEIGHT_LEVELS
        levels = ops.convert(ops.constant(np.rint(weight / unit).astype(np.int8)), np.float32)
        outputs.append(ops.add(ops.matmul(quantised, ops.multiply(levels, _floats(unit)), False, True), _floats(bias)))
    return outputs


def _normalised(x: ov.Node) -> ov.Node:
    return ops.mvn(x, [-1], True, EPSILON, "inside_sqrt")


def _split_heads(x: ov.Node) -> ov.Node:
    return ops.transpose(ops.reshape(x, [1, -1, HEADS, WIDTH // HEADS], False), [0, 2, 1, 3])


def _floats(values: np.ndarray | float) -> ov.Node:
    return ops.constant(np.array(values, np.float32, order="C"))
