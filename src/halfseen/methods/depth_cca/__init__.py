"""*Spatio-Temporal Information Fusion and Filtration for Human Action Recognition*: CBCCCA, a bottleneck and an SVM."""

import warnings
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.methods.depth_cca.cbccca import CBCCCA
from halfseen.methods.settings import Settings
from halfseen.nn.classifier import Clip, Expert, Labelled
from halfseen.nn.inputs import InputSpec
from halfseen.nn.layers import mlp
from halfseen.nn.loop import Recipe, TrainContext

HIDDEN = 512
BOTTLENECK = 128
BATCH_SIZE = 128
UPDATES = 300
NOISE = 0.3
MARGIN_TO_LOGIT = 3.0
SPACE = "depth_space"
TIME = "depth_time"
RIVALS: dict[str, dict[str, object]] = {"mean-cca": {"centres": "mean", "alpha": 0}, "cca": {"centres": None}}


class DepthCCASettings(Settings):
    fusion: Literal["cbccca", "mean-cca", "cca", "concat", "space", "time"] = "cbccca"
    alpha: float = Field(0.1, ge=0)
    ridge: float = Field(1.0, gt=0)
    filtration: bool = True
    beta: float = Field(1e-2, ge=0)


class Filtration(nn.Module):
    """A variational information bottleneck (section 3.3), with a unit Gaussian prior."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.encoder = mlp(inputs, HIDDEN, 2 * BOTTLENECK)
        self.decoder = mlp(BOTTLENECK, HIDDEN, classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.encoder(x)[:, :BOTTLENECK]

    def loss(self, x: Tensor, classes: Tensor, beta: float) -> Tensor:
        mean, log_variance = self.encoder(x + NOISE * torch.randn_like(x)).chunk(2, 1)
        sample = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
        return F.cross_entropy(self.decoder(sample), classes) + beta * divergence


class DepthCCA(Expert):
    stream = SPACE
    mean: Tensor
    projection: Tensor  # for the fusions without one, each column's scale

    def __init__(self, spec: InputSpec, settings: DepthCCASettings) -> None:
        super().__init__(spec)
        self.settings = settings
        self.projects = settings.fusion.endswith("cca")
        self.names = {"space": [SPACE], "time": [TIME]}.get(settings.fusion, [SPACE, TIME])
        inputs = sum(spec.streams[name].channels for name in self.names)
        fused = 4 * spec.classes if self.projects else inputs
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("projection", torch.zeros(inputs, fused) if self.projects else torch.ones(inputs))
        self.filtration = Filtration(fused, spec.classes) if settings.filtration else nn.Identity()
        self.svm = nn.Linear(BOTTLENECK if settings.filtration else fused, spec.classes).requires_grad_(False)

    def fit(self, train: Labelled, validation: Labelled, context: TrainContext) -> None:
        everything = (train + validation).having(self.stream)
        self._fit_fusion(self._described(everything.clips).cpu().numpy(), everything.classes)
        x = self.fused(everything.clips)
        classes = self.tensor(everything.classes)
        if isinstance(filtration := self.filtration, Filtration):

            def loss() -> Tensor:
                rows = torch.randint(len(x), (BATCH_SIZE,))
                return filtration.loss(x[rows], classes[rows], self.settings.beta)

            updates = context.epochs * -(-len(x) // BATCH_SIZE) if context.epochs else max(UPDATES, len(x) // 4)
            context.fit(filtration, Recipe(updates, 1e-3, 0.05), loss, "Training the filtration module")
        filtered = self.filtration(x).detach().cpu().numpy()
        scale = float(np.linalg.norm(filtered, axis=1).mean()) or 1
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(random_state=0).fit(filtered / scale, everything.classes)
        signs = np.array([[-1], [1]]) if len(svm.classes_) == 2 else 1  # it keeps one row for two classes
        self.svm.weight.zero_()[svm.classes_] = self.tensor(signs * svm.coef_ / scale).float()
        self.svm.bias.fill_(-10)[svm.classes_] = self.tensor(np.ravel(signs * svm.intercept_[:, None])).float()

    def logits(self, clips: Sequence[Clip]) -> Tensor:
        return MARGIN_TO_LOGIT * self.svm(self.filtration(self.fused(clips)))

    def fused(self, clips: Sequence[Clip]) -> Tensor:
        x = self._described(clips) - self.mean
        return x @ self.projection if self.projects else x * self.projection

    def _fit_fusion(self, x: np.ndarray, classes: np.ndarray) -> None:
        settings = self.settings
        self.mean.copy_(self.tensor(x.mean(0)))
        if not self.projects:
            self.projection.fill_(x.var(0).mean() ** -0.5 if x.var(0).any() else 1)
            return
        options = RIVALS.get(settings.fusion, {})
        cca = CBCCCA(self.spec.streams[SPACE].channels, alpha=settings.alpha, ridge=settings.ridge)
        cca = cca.set_params(**options).fit(x, classes)
        # Each direction counts by its correlation, since the last ones are little but noise.
        first, second = (self.tensor(w * cca.correlations_) for w in (cca.first_weights_, cca.second_weights_))
        self.projection[:, : 2 * first.shape[1]] = torch.block_diag(first, second)
        self.projection /= ((self.tensor(x) - self.mean) @ self.projection).std().clamp(min=1e-9)

    def _described(self, clips: Sequence[Clip]) -> Tensor:
        return self.tensor([np.concatenate([clip.values(name)[0] for name in self.names]) for clip in clips])
