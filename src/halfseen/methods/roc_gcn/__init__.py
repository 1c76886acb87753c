"""ROC-GCN, from *A Graph Convolutional Network for Action Recognition in Occluded Skeleton Data*."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.lists import listed
from halfseen.methods.roc_gcn.compensation import Guidance, MultiHop, PartAttention
from halfseen.methods.roc_gcn.drop import AdaptiveDrop
from halfseen.methods.settings import Settings
from halfseen.nn.augment import hidden_joints
from halfseen.nn.classifier import Clip, Expert, Labelled
from halfseen.nn.graph import GraphBlock, Norm
from halfseen.nn.inputs import InputSpec
from halfseen.nn.loop import Recipe, TrainContext
from halfseen.nn.skeletons import PoseBatch
from halfseen.progress import say

STREAM_WEIGHTS = {"joint": 0.6, "bone": 0.6, "joint-motion": 0.4, "bone-motion": 0.4}
WIDTHS = (1, 1, 1, 1, 2, 2, 2, 4, 4, 4)  # in units of the first block's
COMPENSATED_AFTER = (6, 8)  # blocks
PUBLISHED_EPOCHS = 65
WARM_UP_EPOCHS = 5
DROP_EPOCHS = (35, 55)
SHORT_EPOCHS = 40
TURN_RADIANS = (math.radians(60), math.radians(20))
TIME_WARP = 0.6


class RocGcnSettings(Settings):
    skeleton_streams: str = "joint"
    adaptive_drop: bool = True
    part_attention: bool = True
    guidance: bool = True
    multi_hop: bool = True
    occlusion: Literal["none", "random-joints", "limbs"] = "none"  # of half the joints, in training
    published: bool = False  # 64 frames, batch 64 and 65 epochs, not 16, 32 and 40
    width: int = Field(64, ge=8, le=256, multiple_of=8)
    learning_rate: float = Field(0.1, gt=0)

    @classmethod
    def read_streams(
        cls, words: list[str] | None, values: Mapping[str, object]
    ) -> tuple[list[str] | None, Mapping[str, object]]:
        """Its own ways to read poses may be named in --streams too."""
        if words and set(words) <= STREAM_WEIGHTS.keys():
            return ["pose"], {**values, "skeleton_streams": ",".join(words)}
        return words, values

    @field_validator("skeleton_streams")
    @classmethod
    def _known(cls, names: str) -> str:
        if not set(listed(names)) <= STREAM_WEIGHTS.keys():
            raise ValueError(f"choose from {', '.join(STREAM_WEIGHTS)}")
        return ",".join(name for name in STREAM_WEIGHTS if name in listed(names))


class _Stream(nn.Module):
    def __init__(self, spec: InputSpec, settings: RocGcnSettings, name: str, frames: int) -> None:
        super().__init__()
        skeleton = spec.skeleton
        assert skeleton
        self.name = name
        self.parents = skeleton.parents.tolist()
        self.norm = Norm(spec.pose_channels)
        self.drop = AdaptiveDrop(skeleton, frames, spec.coordinates) if settings.adaptive_drop else nn.Identity()
        widths = [spec.coordinates, *(settings.width * units for units in WIDTHS)]
        self.layers = nn.ModuleList()
        for index, (inputs, outputs) in enumerate(pairwise(widths)):
            self.layers.append(GraphBlock(skeleton, inputs, outputs, 1 + (index and outputs > inputs), size=5))
            parts = {PartAttention: settings.part_attention, Guidance: settings.guidance, MultiHop: settings.multi_hop}
            self.layers.extend(
                part(skeleton, outputs) for part, on in parts.items() if on and index in COMPENSATED_AFTER
            )
        self.head = nn.Linear(widths[-1], spec.classes)

    def forward(self, skeletons: PoseBatch) -> Tensor:
        x, seen = (part.transpose(1, 2) for part in skeletons)
        people = seen.flatten(2).any(2)
        people[:, 0] = True
        x = x[people]
        seen = (seen[people] > 0).float()
        if self.name.startswith("bone"):
            x = x - x[:, :, self.parents]
            seen = seen * seen[:, :, self.parents]
        if self.name.endswith("motion"):
            x = x.diff(dim=1, append=x[:, -1:])
            seen = seen * torch.cat([seen[:, 1:], seen[:, -1:]], 1)
        x = self.drop(self.norm((x * seen[..., None]).flatten(2)).view_as(x) * seen[..., None])
        for layer in self.layers:
            x = layer(x, seen[:, :: math.ceil(seen.shape[1] / x.shape[1])]) if isinstance(layer, Guidance) else layer(x)
        each = x.new_zeros(*people.shape, x.shape[-1]).index_put((people,), x.mean((1, 2)))
        return self.head(each.sum(1) / people.sum(1, True))


class RocGcn(Expert):
    stream = "pose"

    def __init__(self, spec: InputSpec, settings: RocGcnSettings) -> None:
        super().__init__(spec)
        self.settings = settings
        self.frames = 64 if settings.published else 16
        names = listed(settings.skeleton_streams)
        self.networks = nn.ModuleDict({name: _Stream(spec, settings, name, self.frames) for name in names})

    def fit(self, train: Labelled, validation: Labelled, context: TrainContext) -> None:
        everything = (train + validation).having("pose")
        published = self.settings.published
        size, epochs = (64, context.epochs or PUBLISHED_EPOCHS) if published else (32, context.epochs or SHORT_EPOCHS)
        if not published:
            say(
                f"This is a short schedule: {self.frames} frames, {epochs} epochs. The paper's is --set published=true."
            )
        per_epoch = math.ceil(len(everything) / size)
        recipe = Recipe(
            epochs * per_epoch if context.epochs or published else max(epochs * per_epoch, 400),
            self.settings.learning_rate,
            4e-4,
            WARM_UP_EPOCHS / PUBLISHED_EPOCHS,
            sgd=True,
            drops=tuple(epoch / PUBLISHED_EPOCHS for epoch in DROP_EPOCHS),
            bf16=True,
        )
        for name, network in self.networks.items():
            loss = partial(self._loss, network, everything.batches(size, context), context.rng)
            context.fit(network, recipe, loss, f"Training the {name} stream")

    def logits(self, clips: Sequence[Clip]) -> Tensor:
        skeletons = self._prepared(PoseBatch.of(clips, self.frames, self.spec.people, self.device, None))
        total = sum(STREAM_WEIGHTS[name] for name in self.networks)
        return torch.stack([STREAM_WEIGHTS[name] / total * net(skeletons) for name, net in self.networks.items()]).sum(
            0
        )

    def _loss(self, network: nn.Module, batches: Iterator[Labelled], rng: np.random.Generator) -> Tensor:
        batch = next(batches)
        kind = self.settings.occlusion
        skeletons = PoseBatch.of(batch.clips, self.frames, self.spec.people, self.device, rng, TIME_WARP)
        if kind != "none" and self.spec.skeleton:
            skeletons = skeletons.without(
                np.array([hidden_joints(self.spec.skeleton, kind, 0.5, 1, rng) for _ in batch.clips])
            )
        return F.cross_entropy(network(self._prepared(skeletons).turned(*TURN_RADIANS)), self.tensor(batch.classes))

    def _prepared(self, skeletons: PoseBatch) -> PoseBatch:
        """Centred and scaled to a spread of 1, so that neither place nor unit matters."""
        keypoints, confidence = skeletons.centred()
        spread = (keypoints.square().sum((1, 2, 3, 4), True) / (confidence > 0).sum((1, 2, 3), True)[..., None]).sqrt()
        return PoseBatch(keypoints / spread.nan_to_num().clamp(min=1e-6), confidence)
