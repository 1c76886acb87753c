"""*Lightweight Probability-Level Fusion for Occlusion-Robust Human Activity Recognition from RGB and Skeleton Data*."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from halfseen.core.errors import InputError
from halfseen.methods.late_fusion.posec3d import PoseC3D
from halfseen.methods.late_fusion.rules import Rule, RuleName
from halfseen.methods.settings import Settings
from halfseen.nn.classifier import Classifier, Clip, Labelled
from halfseen.nn.inputs import InputSpec
from halfseen.nn.linear import linear_expert
from halfseen.nn.loop import TrainContext

SHARPNESSES = [2 ** (step / 4) for step in range(-8, 5)]
FEWEST_TO_CALIBRATE = 20


class LateFusionSettings(Settings):
    rule: RuleName = "log-mean"
    published: bool = False  # PoseC3D at 48 frames of 56 px for 240 epochs


class LateFusion(Classifier):
    """With one stream, it is that stream's expert."""

    sharpness: Tensor  # of each expert: a rule is only as good as its inputs are calibrated

    def __init__(self, spec: InputSpec, settings: LateFusionSettings) -> None:
        super().__init__(spec)
        self.rgb = linear_expert(spec, [*spec.of_modality("rgb")]) if spec.rgb_channels else None
        self.pose = PoseC3D(spec, settings.published) if spec.skeleton else None
        self.rule = Rule(settings.rule, spec.classes)
        self.register_buffer("sharpness", torch.ones(bool(self.rgb) + bool(self.pose)))

    def fit(self, train: Labelled, validation: Labelled, context: TrainContext) -> None:
        """The experts never learn from the held-out clips, so that a head can be fitted there, now or later."""
        if self.rule.head and not validation:
            raise InputError("a linear rule is fitted on held-out clips, and there are none; raise --holdout")
        for index, expert in enumerate(filter(None, (self.rgb, self.pose))):
            expert.fit(train, validation, context)
            if len(own := validation.having(expert.stream)) >= FEWEST_TO_CALIBRATE:
                logits = expert.eval().log_probabilities(own.clips)
                classes = self.tensor(own.classes)
                self.sharpness[index] = min(SHARPNESSES, key=lambda one: float(F.cross_entropy(one * logits, classes)))
        self.eval().rule.fit(*self.probabilities(validation.clips), self.tensor(validation.classes))

    def probabilities(self, clips: Sequence[Clip]) -> tuple[Tensor, Tensor]:
        """The RGB expert's and the pose expert's."""
        experts = zip(filter(None, (self.rgb, self.pose)), self.sharpness, strict=True)
        tables = [(sharpness * expert.log_probabilities(clips)).softmax(1) for expert, sharpness in experts]
        return tables[0], tables[-1]

    def forward(self, clips: Sequence[Clip]) -> Tensor:
        return self.rule(*self.probabilities(clips))
