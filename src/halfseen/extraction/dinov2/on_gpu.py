"""DINOv2 in PyTorch, in mixed precision."""

import threading

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor
from torch.nn import functional as F

from halfseen.extraction.dinov2 import EPSILON, HEADS, LAYERS, MEAN, PATCH_PX, PATCHES, STD, WIDTH, embedding
from halfseen.extraction.weights import DINOV2, weights


class Dinov2:
    """From a square RGB picture to the class token followed by the patch tokens."""

    def __init__(self, device: str, product_type: torch.dtype) -> None:
        tensors = load_file(weights(DINOV2))
        self._type = product_type
        tensors |= dict(zip(("kernel", "offsets", "first"), embedding(tensors), strict=True), mean=MEAN, std=STD)
        self._tensors = {
            name: torch.tensor(x, dtype=product_type if _is_of_product(name) else torch.float32, device=device)
            for name, x in tensors.items()
        }

    def __call__(self, picture: Tensor) -> Tensor:
        own = self._tensors
        patches = ((picture - own["mean"]) / own["std"]).view(PATCHES, PATCH_PX, PATCHES, -1).transpose(1, 2)
        x = torch.cat([own["first"][0], patches.reshape(PATCHES**2, -1) @ own["kernel"].T + own["offsets"]])
        for at in (f"encoder.layer.{index}" for index in range(LAYERS)):
            normal = self._normalised(x, f"{at}.norm1")
            parts = (self._dense(normal, f"{at}.attention.attention.{part}") for part in ("query", "key", "value"))
            query, key, value = (part.view(1, len(x), HEADS, -1).transpose(1, 2) for part in parts)
            attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(-1, WIDTH)
            x = x + self._dense(attended, f"{at}.attention.output.dense") * own[f"{at}.layer_scale1.lambda1"]
            hidden = F.gelu(self._dense(self._normalised(x, f"{at}.norm2"), f"{at}.mlp.fc1"))
            x = x + self._dense(hidden, f"{at}.mlp.fc2") * own[f"{at}.layer_scale2.lambda1"]
        return self._normalised(x, "layernorm")

    def _dense(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x.to(self._type), self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"])

    def _normalised(self, x: Tensor, name: str) -> Tensor:
        return F.layer_norm(x, [WIDTH], self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"], EPSILON)


class Recorded:
    """Replays the network as a CUDA graph, for any thread. Launching its kernels one by one takes Python longer."""

    def __init__(self, with_patches: bool) -> None:
        self._network = Dinov2("cuda", torch.float16)
        self._lock = threading.Lock()
        self._picture = torch.zeros(PATCHES * PATCH_PX, PATCHES * PATCH_PX, 3, dtype=torch.uint8, device="cuda")
        self._network(self._picture)  # the libraries set themselves up, which cannot be recorded
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):  # other threads may be using the GPU
            self._tokens = self._network(self._picture)[: None if with_patches else 1]

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        with self._lock, torch.inference_mode():
            self._picture.copy_(torch.from_numpy(np.array(picture)))
            self._graph.replay()
            return self._tokens.cpu().numpy()


def _is_of_product(name: str) -> bool:
    return ".attention." in name or ".mlp." in name
