"""Losses, element by element."""

import torch
from torch import Tensor
from torch.nn import functional as F


def focal(logits: Tensor, targets: Tensor, alpha: float = 0.25, gamma: float = 2.0) -> Tensor:
    """Sigmoid focal loss (Lin et al. 2017)."""
    entropy = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return entropy * (logits.sigmoid() - targets).abs() ** gamma * (alpha * targets + (1 - alpha) * (1 - targets))


def distance_iou(offsets: Tensor, targets: Tensor) -> Tensor:
    """Distance-IoU loss (Zheng et al. 2020) of spans given as distances back and on from one point."""
    enclosing = torch.maximum(offsets, targets).sum(-1).clamp(min=1e-8)
    centre_gap = (offsets - targets).diff(dim=-1)[..., 0] / 2
    return 1 - torch.minimum(offsets, targets).sum(-1) / enclosing + (centre_gap / enclosing) ** 2
