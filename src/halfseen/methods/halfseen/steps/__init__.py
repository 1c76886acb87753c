"""The default detector where one step follows another: every moment gets one class, or none.

As for other actions, each stream has an expert that learns alone, and a gate weighs them.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.coverage import contains
from halfseen.core.recording import POSE
from halfseen.core.segments import merged
from halfseen.methods.halfseen.encoders import filled
from halfseen.methods.halfseen.gate import Opinions
from halfseen.methods.halfseen.steps import ends, means
from halfseen.methods.halfseen.steps.expert import Expert
from halfseen.methods.halfseen.steps.familiarity import Familiarity
from halfseen.methods.halfseen.steps.gate import StepGate, is_appearance, targets
from halfseen.methods.halfseen.steps.measures import FeatureMeasures, Measures, PoseMeasures
from halfseen.methods.halfseen.steps.order import Order
from halfseen.nn.augment import mixed
from halfseen.nn.batch import Actions, Batch, Candidates, Output
from halfseen.nn.body import BodyFrame
from halfseen.nn.detector import Segmenter
from halfseen.nn.inputs import InputSpec
from halfseen.nn.layers import Standardise
from halfseen.nn.steps import Example, batch_of

MEMBERS = 3
FEWEST_LAYERS = 7
MOST_BLENDED = 0.5
HEADING_FREE_NOISE = 0.2  # of the usual blending and offsets, where place and heading are already left out
SMOOTHING = 0.05
BOUNDARY_WEIGHT = 4.0
# For how many usual actions an expert still has a say after its stream is lost, if no other is left.
BRIDGED = 0.5
BRIDGED_POSE = 2.0  # a lost hand or animal may itself tell the step
OBSERVED_STEPS = 50_000


class Panel(nn.Module):
    """Everything that goes by one stream. Its experts differ only by chance, so their errors partly cancel."""

    def __init__(self, spec: InputSpec, name: str, usual_steps: int) -> None:
        super().__init__()
        stream = spec.streams[name]
        is_pose = stream.kind == "pose"
        self.measures = (
            PoseMeasures(stream, spec.people, usual_steps) if is_pose else FeatureMeasures(stream, usual_steps)
        )
        layers = max(FEWEST_LAYERS, round(math.log2(usual_steps)) + 2)
        outputs = spec.classes + 2  # a logit for each class, for a pause and for a boundary
        self.experts = nn.ModuleList(Expert(self.measures.count, is_pose, layers, outputs) for _ in range(MEMBERS))
        self.familiarity = Familiarity(usual_steps)
        self.bridged_steps = math.ceil((BRIDGED_POSE if is_pose else BRIDGED) * usual_steps)
        self.reach_steps = max(2**layers, means.REACH * usual_steps)

    @property
    def noise(self) -> float:
        return HEADING_FREE_NOISE if isinstance(self.measures, PoseMeasures) and self.measures.turns_freely else 1.0

    def forward(self, measures: Measures, nearness: Tensor, mask: Tensor) -> Tensor:
        """The experts' mean logits."""
        return torch.stack([expert(measures, nearness, mask) for expert in self.experts]).mean(0)


class HalfseenSteps(Segmenter):
    needs_rgb = False

    def __init__(self, spec: InputSpec) -> None:
        super().__init__(spec)
        assert spec.usual_steps
        self._panels = {name: Panel(spec, name, math.ceil(spec.usual_steps)) for name in spec.streams}
        for name, stream in spec.of_kind("embedding").items():
            if stream.made_by is None:  # a user's features may each have their own unit, as sensors do
                self.standardise[name] = Standardise(stream.channels, one_unit=False)
        self.panels = nn.ModuleDict(self._panels)
        self.reach_steps = max(panel.reach_steps for panel in self._panels.values())
        self.gate = StepGate(spec)
        self.order = Order(spec.classes, spec.usual_steps)

    def observe(self, batch: Batch) -> None:
        super().observe(batch)
        for name, panel in self._panels.items():
            if isinstance(panel.measures, PoseMeasures):
                panel.measures.observe(*self._poses(batch, name, batch.mask))
        self.gate.usual_lead.copy_(batch.pose_lead[batch.mask].nanmedian().nan_to_num())

    @torch.no_grad()
    def remember(self, examples: Sequence[Example]) -> None:
        """Once trained: take the order and durations of the `examples`' actions, and what their streams are like."""
        self.order.observe([example.actions for example in examples])
        runs: dict[str, list[tuple[Tensor, Tensor]]] = {name: [] for name in self._panels}
        starts = [(one, first) for one in examples for first in range(0, len(one), self.window_steps)]
        for example, first in starts[:: sum(map(len, examples)) // OBSERVED_STEPS + 1]:
            batch = batch_of([[example.takes[0][first : first + self.window_steps]]], self.device)
            steps = first + np.arange(batch.mask.shape[1])
            is_labelled = torch.as_tensor(contains(merged(example.actions.spans), steps), device=self.device)
            for name, own in runs.items():
                x, seen = self._judged(batch, name)
                own.append((x, seen & is_labelled))
        for name, panel in self._panels.items():
            panel.familiarity.observe(runs[name])

    def opinions(self, batch: Batch) -> Opinions:
        """`present` runs from 0 to 1 here: how far each stream is to be believed."""
        raws = []
        direct = []
        bridged = []
        for name, panel in self._panels.items():
            x, seen = self._judged(batch, name)
            familiarity = panel.familiarity(x, seen) * self._is_same_scene(batch, self.spec.streams[name].modality)
            # What is strange is hidden, or it would shift the level of the steps around it.
            measures = self._measures(batch, name, batch.mask & (familiarity > 0))
            raws.append(panel(measures, self._nearness(batch), batch.mask))
            direct.append(familiarity * seen)
            bridged.append(familiarity * means.is_near(seen, panel.bridged_steps))
        present = torch.stack(direct, -1)
        present = torch.where(present.amax(-1, keepdim=True) > 0, present, torch.stack(bridged, -1))
        confidence = batch.streams[POSE].confidence.mean(-1).amax(-1) if POSE in batch.streams else batch.mask.float()
        return Opinions(torch.stack(raws, -1), present, confidence, batch.pose_lead, batch.mask)

    def forward(self, batch: Batch) -> Output:
        return self.gate(self.opinions(batch))

    def loss(self, batch: Batch, actions: list[Actions]) -> Tensor:
        """Each window is blended with a little of its neighbour in the batch (mixup), and so are its classes."""
        window = slice(-means.CONTEXT_STEPS)
        mask = batch.mask[:, window]
        named, begins = targets(actions, mask, self.spec.classes)
        losses = []
        for name, panel in self._panels.items():
            measures = Measures(*(x[:, window] for x in self._measures(batch, name, batch.mask)))
            for expert in panel.experts:
                shares = panel.noise * MOST_BLENDED * torch.rand(len(actions), 1, 1, device=self.device)
                raw = expert(measures, self._nearness(batch)[:, window], mask, shares, panel.noise)
                naming = F.cross_entropy(raw[..., :-1].mT, mixed(named, shares).mT, label_smoothing=SMOOTHING)
                timing = F.binary_cross_entropy_with_logits(raw[..., -1:], mixed(begins, shares))
                losses.append(naming + BOUNDARY_WEIGHT * timing)
        return torch.stack(losses).sum()

    def segments(self, scores: np.ndarray, boundaries: np.ndarray) -> Candidates:
        found = self.order.decode(scores, boundaries)
        support = [scores[slice(*span), label].mean() for span, label in zip(found.spans, found.classes, strict=True)]
        is_inside = (found.spans > 0) & (found.spans < len(scores))
        return Candidates(found.spans - float(self.order.lead) * is_inside, found.classes, np.array(support, float))

    def _is_same_scene(self, batch: Batch, modality: str) -> Tensor:
        """Motion looks much the same in any scene, so appearance answers for all that comes from its picture."""
        is_same = batch.mask
        for name, stream in self.spec.of_modality(modality).items():
            if is_appearance(stream):
                is_same = is_same & ~self._panels[name].familiarity.is_strange(*self._judged(batch, name))
        return is_same

    def _nearness(self, batch: Batch) -> Tensor:
        assert self.spec.usual_steps
        if ends.STREAM in batch.streams:
            return batch.streams[ends.STREAM].values
        counted = batch.mask.float().cumsum(1)
        return ends.nearness(counted - 1, counted[:, -1:] - counted, self.spec.usual_steps) * float(not self.is_live)

    def _judged(self, batch: Batch, name: str) -> tuple[Tensor, Tensor]:
        """What a stream's familiarity goes by, and where that is seen."""
        if name in self.body_frames:
            return self._measures(batch, name, batch.mask).pooled()
        return self.standardised(batch, name), batch.streams[name].confidence > 0

    def _measures(self, batch: Batch, name: str, shown: Tensor) -> Measures:
        """Of one stream, which counts as unseen wherever it is not `shown`."""
        layer = self._panels[name].measures
        if isinstance(layer, PoseMeasures):
            return layer.forward(*self._poses(batch, name, shown))
        return layer.forward(self.standardised(batch, name), shown & (batch.streams[name].confidence > 0))

    def _poses(self, batch: Batch, name: str, shown: Tensor) -> tuple[Tensor, Tensor, BodyFrame]:
        keypoints, confidence = filled(*batch.streams[name])
        return keypoints, confidence * shown[..., None, None], self.body_frame(name)
