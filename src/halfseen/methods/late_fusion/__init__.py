"""*Lightweight Probability-Level Fusion for Occlusion-Robust Human Activity Recognition from RGB and Skeleton Data*."""

from collections.abc import Sequence

from torch import Tensor

from halfseen.core.errors import InputError
from halfseen.methods.late_fusion.posec3d import PoseC3D
from halfseen.methods.late_fusion.rules import Rule, RuleName
from halfseen.methods.settings import Settings
from halfseen.nn.classifier import Classifier, Clip, Labelled
from halfseen.nn.detector import Shape
from halfseen.nn.linear import looks_expert
from halfseen.nn.loop import Course


class LateFusionSettings(Settings):
    rule: RuleName = "log-mean"
    published: bool = False  # PoseC3D at 48 frames of 56 px for 240 epochs


class LateFusion(Classifier):
    """With one stream, it is that stream's expert."""

    def __init__(self, shape: Shape, settings: LateFusionSettings) -> None:
        super().__init__(shape)
        self.rgb = looks_expert(shape) if shape.rgb_channels else None
        self.pose = PoseC3D(shape, settings.published) if shape.skeleton else None
        self.rule = Rule(settings.rule, shape.classes)

    def fit(self, kept: Labelled, held: Labelled, course: Course) -> None:
        """The experts never learn from the held-out clips, so that a head can be fitted there, now or later."""
        if self.rule.head and not held:
            raise InputError("a linear rule is fitted on held-out clips, and there are none; raise --holdout")
        for expert in filter(None, (self.rgb, self.pose)):
            expert.fit(kept, held, course)
        self.eval().rule.fit(*self.chances(held.clips), self.tensor(held.classes))

    def chances(self, clips: Sequence[Clip]) -> tuple[Tensor, Tensor]:
        """The RGB expert's and the pose expert's."""
        tables = [expert.log_chances(clips).exp() for expert in filter(None, (self.rgb, self.pose))]
        return tables[0], tables[-1]

    def forward(self, clips: Sequence[Clip]) -> Tensor:
        return self.rule(*self.chances(clips))
