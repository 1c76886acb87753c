"""DINOv2-small (Oquab et al. 2023), built from its published weights for a processor or for a GPU."""

from collections.abc import Callable

import cv2
import numpy as np

PATCHES = 16
PATCH_PX = 14
WIDTH = 384
HEADS = 6
LAYERS = 12
MEAN = np.array([0.485, 0.456, 0.406]) * 255
STD = np.array([0.229, 0.224, 0.225]) * 255
SIZE_PX = PATCHES * PATCH_PX
EPSILON = 1e-6


def compiled(with_patches: bool) -> Callable[[np.ndarray], np.ndarray]:
    """The backbone in OpenVINO. It gives the class token, and the patch tokens too if `with_patches`."""
    from halfseen.extraction.dinov2 import on_processor

    network = on_processor.compiled(with_patches)
    return lambda picture: network(picture)[0].copy()  # the next call would overwrite it


def in_torch(device: str, with_patches: bool) -> Callable[[np.ndarray], np.ndarray]:
    """The same in PyTorch. If `device` is the processor it runs in full precision, for a GPU to be checked against."""
    import torch

    from halfseen.extraction.dinov2.on_gpu import Dinov2, Recorded

    if device != "cpu":
        return Recorded(with_patches)
    network = Dinov2("cpu", torch.float32)
    return lambda picture: network(torch.tensor(picture))[: None if with_patches else 1].numpy()


def embedding(tensors: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrix that takes a patch's rows of pixels, what is then added at each patch, and the class token."""
    kernel = tensors["embeddings.patch_embeddings.projection.weight"].transpose(0, 2, 3, 1).reshape(WIDTH, -1)
    positions = tensors["embeddings.position_embeddings"][0]
    planes = positions[1:].T.reshape(WIDTH, *[round(len(positions) ** 0.5)] * 2)
    resized = np.stack([cv2.resize(plane, (PATCHES, PATCHES), interpolation=cv2.INTER_CUBIC) for plane in planes], -1)
    offsets = resized.reshape(-1, WIDTH) + tensors["embeddings.patch_embeddings.projection.bias"]
    return kernel, offsets, tensors["embeddings.cls_token"] + positions[0]
