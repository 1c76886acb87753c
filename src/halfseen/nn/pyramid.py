"""ActionFormer's neck, heads, targets and loss (Zhang, Wu and Li 2022), which all the papers' detectors share."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from halfseen.core.recording import POSE
from halfseen.hardware import reuse_freed_memory
from halfseen.nn.batch import Actions, Batch, Candidates, Output
from halfseen.nn.body import clearest_person
from halfseen.nn.detector import Detector
from halfseen.nn.inputs import InputSpec
from halfseen.nn.layers import Conv
from halfseen.nn.losses import distance_iou, focal

WIDTH = 512
LEVELS = 6
BLOCK_STRIDES = (1, 1, 2, 2, 2, 2, 2)
CENTRE_RADIUS = 1.5  # in level strides
EMBEDDING_UNIT = 6.0
LEAST_SCORE = 0.001
SHORTEST_STEPS = 0.05
BEST_PER_STEP = 2000 * LEVELS / 2304  # the published 2000 a level, for each 2304 steps


class PyramidDetector(Detector):
    """Subclasses supply `pyramid`, and two towers that map levels and their masks to levels."""

    bf16 = True
    reach_steps = 576
    normaliser: Tensor  # a moving average of the number of positive points

    def __init__(self, spec: InputSpec, class_tower: nn.Module, offset_tower: nn.Module) -> None:
        super().__init__(spec)
        reuse_freed_memory()
        self.neck = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(LEVELS))
        self.class_tower = class_tower
        self.offset_tower = offset_tower
        self.class_head = Conv(WIDTH, spec.classes)
        self.offset_head = Conv(WIDTH, 2)
        self.offset_scales = nn.Parameter(torch.ones(LEVELS))
        nn.init.constant_(self.class_head.bias, -math.log(99))
        nn.init.zeros_(self.offset_head.bias)
        self.register_buffer("normaliser", torch.tensor(100.0, dtype=torch.float64))

    def observe(self, batch: Batch) -> None:
        """In one fixed scene our embeddings mostly tell people apart, and standardised they would drown the motion."""
        super().observe(batch)
        for name, stream in self.spec.of_kind("embedding").items():
            if stream.made_by and len(self.standardise) > 1:
                self.standardiser(name).spread.fill_(EMBEDDING_UNIT)

    def rgb(self, batch: Batch) -> Tensor:
        """Every stream of the picture, side by side."""
        parts = [self.standardised(batch, name) for name in self.spec.of_modality("rgb")]
        return torch.cat(parts, -1) if len(parts) > 1 else parts[0]

    def one_person(self, batch: Batch) -> tuple[Tensor, Tensor]:
        keypoints, confidence = batch.streams[POSE]
        return clearest_person(self.body_frame(POSE)(keypoints, confidence).joints, confidence)

    def pyramid(self, batch: Batch) -> tuple[list[Tensor], Tensor | None]:
        """The levels, and the gate on pose if there is one."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Output:
        levels, gate = self.pyramid(batch)
        masks = level_masks(batch.mask)
        levels = [norm(x) for norm, x in zip(self.neck, levels, strict=True)]
        logits, offsets = (
            torch.cat([head(x, mask) for x, mask in zip(tower(levels, masks), masks, strict=True)], 1).float()
            for tower, head in ((self.class_tower, self.class_head), (self.offset_tower, self.offset_head))
        )
        steps = [torch.arange(0, batch.mask.shape[1], 2**level, device=logits.device) for level in range(LEVELS)]
        level = torch.cat([torch.full_like(points, level) for level, points in enumerate(steps)])
        offsets = (offsets * self.offset_scales[level, None]).relu() * 2 ** level[:, None]
        return Output(logits, offsets[:, :, None], torch.cat(steps), 2**level, torch.cat(masks, 1), gate)

    def loss(self, batch: Batch, actions: list[Actions]) -> Tensor:
        output = self(batch)
        pairs = [targets(output.steps, output.strides, sample, self.spec.classes) for sample in actions]
        classes, offsets = (torch.stack(column) for column in zip(*pairs, strict=True))
        positive = classes.any(-1) & output.mask
        self.normaliser.mul_(0.9).add_(0.1 * max(int(positive.sum()), 1))
        naming = focal(output.logits[output.mask], classes[output.mask]).sum()
        return (naming + distance_iou(output.offsets[positive][:, 0], offsets[positive]).sum()) / float(self.normaliser)

    def candidates(self, scores: np.ndarray, spans: np.ndarray, proposing: np.ndarray) -> Candidates:
        scores = scores[proposing]
        spans = spans[proposing]
        points, classes = np.nonzero((scores > LEAST_SCORE) & (np.diff(spans)[..., 0] > SHORTEST_STEPS))
        most = min(round(BEST_PER_STEP * max(len(scores) / 2, 2304)), len(points))
        best = np.sort(np.argpartition(-scores[points, classes], most - 1)[:most])
        return Candidates(spans[points[best], 0], classes[best], scores[points[best], classes[best]])


def level_masks(mask: Tensor) -> list[Tensor]:
    return [mask[:, :: 2**level] for level in range(LEVELS)]


def targets(steps: Tensor, strides: Tensor, actions: Actions, class_count: int) -> tuple[Tensor, Tensor]:
    """Each point's classes, multi-hot, and its distances to the ends of the shortest action it answers for."""
    classes = torch.zeros(len(steps), class_count, device=steps.device)
    if not len(actions.classes):
        return classes, classes.new_zeros(len(steps), 2)
    starts, ends = torch.as_tensor(actions.spans, dtype=torch.float32, device=steps.device).T
    steps = steps[:, None]
    strides = strides[:, None]
    distances = torch.stack([steps - starts, ends - steps], -1)
    nearer, further = distances.aminmax(dim=-1)
    central = (steps - (starts + ends) / 2).abs() < CENTRE_RADIUS * strides
    # The levels answer for 0-4, 4-8, ..., 32-64 and 64 or more steps.
    in_range = ((further >= 2 * strides) | (strides == 1)) & ((further <= 4 * strides) | (strides == strides.max()))
    lengths = torch.where((nearer > 0) & central & in_range, ends - starts, torch.inf)
    shortest, chosen = lengths.min(1, keepdim=True)
    answered = ((lengths <= shortest + 1e-3) & lengths.isfinite()).float()
    classes.index_add_(1, torch.as_tensor(actions.classes, device=steps.device), answered)
    return classes.clamp(max=1), distances.take_along_dim(chosen[..., None], 1)[:, 0]


class Backbone(nn.Module):
    """An embedding, then seven blocks, of which the last six give the levels."""

    def __init__(self, embedding: nn.Module, blocks: list[nn.Module]) -> None:
        super().__init__()
        self.embedding = embedding
        self.blocks = nn.ModuleList(blocks)
        for layer in self.modules():
            if isinstance(layer, nn.Linear) and layer.bias is not None:
                nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor, mask: Tensor) -> list[Tensor]:
        x = self.embedding(x, mask)
        levels = []
        for block, stride in zip(self.blocks, BLOCK_STRIDES, strict=True):
            x = block(x, mask)
            mask = mask[:, ::stride]
            levels.append(x)
        return levels[-LEVELS:]
