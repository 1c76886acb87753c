"""PoseC3D (Duan et al. 2022): a SlowOnly network on joint heatmaps. Tensors are clips x frames x down x across x C."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.skeleton import skeleton
from halfseen.nn.classifier import MOST_PEOPLE, Clip, Expert, Labelled
from halfseen.nn.graph import Norm, TimeConv
from halfseen.nn.inputs import InputSpec
from halfseen.nn.loop import Recipe, TrainContext
from halfseen.nn.skeletons import PoseBatch
from halfseen.progress import say

SIGMA_PX = 0.6
MARGIN = 1.25
STEM = 32
STAGES = ((128, 3), (256, 4), (512, 6))  # outputs and blocks of each
PUBLISHED = (48, 56, 240)  # frames, pixels across, epochs
SHORT = (8, 24, 40)
SMOOTHING = 0.1  # or with few clips, it would rule classes out that the other expert is sure of
BATCH_SIZE = 16
FEWEST_UPDATES = 400


class _SpaceConv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, size, stride, size // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).unflatten(0, x.shape[:2])


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, time_size: int, strides: tuple[int, int]) -> None:
        super().__init__()
        width = outputs // 4
        self.strides = strides
        last = Norm(outputs)
        self.first = nn.Sequential(TimeConv(inputs, width, time_size, strides[0]), Norm(width), nn.ReLU())
        self.second = nn.Sequential(_SpaceConv(width, width, 3, strides[1]), Norm(width), nn.ReLU())
        self.third = nn.Sequential(nn.Linear(width, outputs, bias=False), last)
        self.skip = (
            nn.Sequential(nn.Linear(inputs, outputs, bias=False), Norm(outputs)) if inputs != outputs else nn.Identity()
        )
        nn.init.zeros_(last.weight)

    def forward(self, x: Tensor) -> Tensor:
        time, space = self.strides
        return (self.third(self.second(self.first(x))) + self.skip(x[:, ::time, ::space, ::space])).relu()


class PoseC3D(Expert):
    stream = "pose"

    def __init__(self, spec: InputSpec, published: bool) -> None:
        super().__init__(spec)
        assert spec.skeleton
        self.published = published
        (self.frames, self.pixels, self.epochs) = PUBLISHED if published else SHORT
        main = skeleton("coco17").sources_in(spec.skeleton)  # the paper's joints, where the layout has them all
        self.joints = [sources[0] for sources in main] if all(main) else list(range(len(spec.skeleton.joints)))
        self.stem = nn.Sequential(_SpaceConv(len(self.joints), STEM, 7), Norm(STEM), nn.ReLU())
        self.blocks = nn.Sequential()
        inputs = STEM
        for stage, (outputs, blocks) in enumerate(STAGES):
            for block in range(blocks):
                strides = (1, 1) if block else (1 + (stage == 2), 2)
                self.blocks.append(_Bottleneck(inputs, outputs, 3 if stage else 1, strides))
                inputs = outputs
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(inputs, spec.classes))

    def fit(self, train: Labelled, validation: Labelled, context: TrainContext) -> None:
        if not (train := train.having("pose")):
            return
        if not self.published:
            say(f"PoseC3D sees {self.frames} frames of {self.pixels} px. The paper's size is --set published=true.")
        batches = train.batches(BATCH_SIZE, context)
        per_epoch = math.ceil(len(train) / BATCH_SIZE)

        def loss() -> Tensor:
            batch = next(batches)
            logits = self._logits(batch.clips, 0.5, context.rng)
            return F.cross_entropy(logits, self.tensor(batch.classes), label_smoothing=SMOOTHING)

        updates = context.epochs * per_epoch if context.epochs else max(self.epochs * per_epoch, FEWEST_UPDATES)
        context.fit(self, Recipe(updates, 0.05, 3e-4, sgd=True, bf16=True), loss, "Training PoseC3D")

    def logits(self, clips: Sequence[Clip]) -> Tensor:
        """The mean over each clip and its mirror image."""
        batches = [clips[first : first + BATCH_SIZE] for first in range(0, len(clips), BATCH_SIZE)]
        return torch.stack([torch.cat([self._logits(one, chance) for one in batches]) for chance in (0, 1)]).mean(0)

    def _logits(self, clips: Sequence[Clip], mirror_chance: float, rng: np.random.Generator | None = None) -> Tensor:
        assert self.spec.skeleton
        skeletons = PoseBatch.of(clips, self.frames, MOST_PEOPLE, self.device, rng)
        skeletons = skeletons.mirrored(self.spec.skeleton, torch.rand(len(clips)) < mirror_chance)
        x = self.stem(heatmaps(PoseBatch(*(part[:, :, :, self.joints] for part in skeletons)), self.pixels, bool(rng)))
        x = F.max_pool2d(x.flatten(0, 1).permute(0, 3, 1, 2), 3, 1, 1).permute(0, 2, 3, 1).reshape(x.shape)
        return self.head(self.blocks(x).mean((1, 2, 3)))


def heatmaps(skeletons: PoseBatch, pixels: int, varied: bool = False) -> Tensor:
    """In one square around all of a clip's joints. If `varied`, in a random part of it."""
    points = skeletons.keypoints[..., :2]
    confidence = skeletons.confidence
    seen = confidence[..., None] > 0
    low = points.where(seen, 1e12).amin((1, 2, 3), True)
    high = points.where(seen, -1e12).amax((1, 2, 3), True)
    side = MARGIN * (high - low).amax(-1, True).clamp(min=1e-6)
    places = ((points - (low + high) / 2) / side).clamp(-9, 9)
    if varied:
        places = places * (1 + 0.33 * torch.rand_like(low)) + 0.1 * (2 * torch.rand_like(low) - 1)
    distances = torch.arange(pixels, device=points.device) + 0.5 - (places[..., None] + 0.5) * pixels
    across, down = (-(distances**2) / (2 * SIGMA_PX**2)).clamp(min=-20).exp().movedim(-1, 3).unbind(-1)
    return ((down * confidence[:, :, :, None])[:, :, :, :, None] * across[:, :, :, None]).amax(2)
