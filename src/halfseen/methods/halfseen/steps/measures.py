"""What an expert is told of its stream, by the stream's kind."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from halfseen.core.streams import StreamSpec
from halfseen.methods.halfseen.steps.means import TINY, Level, earlier
from halfseen.nn.body import BodyFrame
from halfseen.nn.layers import Standardise, masked

LEVEL_PRIOR = 1.0
MOST_SPACED = 12  # joints whose distances to each other are measured
MOST_SHARED = 5  # joints whose distances to those of the nearest other body are measured
MAIN_JOINTS = 21
STEADY_HEADING = 0.4  # the length of the mean of all headings, below which bodies face every way


class Measures(NamedTuple):
    values: Tensor  # batch x steps x bodies x measures, standardised, and 0 if unknown. Features count as one body.
    seen: Tensor  # batch x steps x bodies

    def pooled(self) -> tuple[Tensor, Tensor]:
        """The mean over the bodies, and whether any is seen."""
        return self.values.sum(2) / self.seen.sum(2, keepdim=True).clamp(min=1), self.seen.any(2)


class FeatureMeasures(nn.Module):
    """Each channel as it is, less its level, and how fast it changes."""

    def __init__(self, stream: StreamSpec, usual_steps: int) -> None:
        super().__init__()
        self.count = 3 * stream.channels
        self.level = Level(usual_steps, LEVEL_PRIOR)

    def forward(self, x: Tensor, seen: Tensor) -> Measures:
        change = masked((x - earlier(x)).abs().sqrt(), earlier(seen))
        values = torch.cat([x, x - self.level(x, seen[..., None]), change], -1)
        return Measures(masked(values, seen)[:, :, None], seen[..., None])


class PoseMeasures(nn.Module):
    """Of each body: its shape, movement and place, and how it stands to the nearest other.

    Bodies that face every way in the picture, as animals do from above, are measured along and across their own
    heading. Left is then not told from right, nor one place from another.
    """

    pairs: Tensor  # joints x pairs: 1 and -1 at the ends of each
    usual_shape: Tensor  # joints x 2: a body's heading is the turn that brings this closest to it
    turns_freely: Tensor

    def __init__(self, stream: StreamSpec, people: int, usual_steps: int) -> None:
        super().__init__()
        assert stream.skeleton
        joints, self.coordinates = stream.shape
        spaced = _spread_out(stream.skeleton.main_joints(MAIN_JOINTS), MOST_SPACED)
        self.shared = _spread_out(spaced, MOST_SHARED) if people > 1 else []
        first, second = torch.triu_indices(len(spaced), len(spaced), 1)
        ends = torch.eye(joints)[:, spaced]
        self.register_buffer("pairs", ends[:, first] - ends[:, second], persistent=False)
        self.register_buffer("usual_shape", torch.zeros(joints, 2))
        self.register_buffer("turns_freely", torch.tensor(False))
        own = 2 * stream.channels + joints + len(first) + 2 * self.coordinates
        others = len(self.shared) * self.coordinates + 2 * len(self.shared) ** 2
        self.count = own + others + joints
        self.standardise = Standardise(own + others)
        self.level = Level(usual_steps)

    def observe(self, keypoints: Tensor, confidence: Tensor, frame: BodyFrame) -> None:
        joints = frame(keypoints, confidence).joints[(confidence > 0).any(-1)]
        if self.coordinates == 2 and len(joints):
            shapes = torch.view_as_complex(joints.contiguous())
            usual = torch.linalg.eigh(shapes.T @ shapes.conj()).eigenvectors[:, -1]  # the full Procrustes mean
            level = usual.square().sum().sgn().sqrt().conj()  # the turn that lays its long axis level
            self.usual_shape.copy_(torch.view_as_real(usual * level))
            self.turns_freely.copy_(self._heading(joints).mean(0).norm() < STEADY_HEADING)
        values, known = (x.flatten(0, -2) for x in self._measured(keypoints, confidence, frame))
        counts = known.sum(0).clamp(min=1)
        mean = (values * known).sum(0) / counts
        variance = ((values - mean) * known).square().sum(0) / counts
        self.standardise.mean.copy_(mean)
        self.standardise.spread.copy_(variance.sqrt().clamp(min=0.01))

    def forward(self, keypoints: Tensor, confidence: Tensor, frame: BodyFrame) -> Measures:
        values, known = self._measured(keypoints, confidence, frame)
        return Measures(torch.cat([self.standardise(values) * known, confidence], -1), (confidence > 0).any(-1))

    def _measured(self, keypoints: Tensor, confidence: Tensor, frame: BodyFrame) -> tuple[Tensor, Tensor]:
        """The measures in body sizes, and whether each is known."""
        _, centre, size = frame(keypoints, confidence)
        has_size = size < math.inf
        size = self.level(torch.where(has_size, size, 0), has_size)  # so that stretching out or curling up shows
        seen = (confidence > 0)[..., None] & (size > 0)
        size = size.clamp(min=TINY)
        anybody = seen.any(-2, keepdim=True)
        seen_twice = seen & earlier(seen)
        is_placed = anybody & ~self.turns_freely
        joints = (keypoints - centre) / size * seen
        moves = (keypoints - earlier(keypoints)) / size
        heading = self._heading(joints)
        spacing = (joints.transpose(-1, -2) @ self.pairs).square().sum(-2).sqrt()
        parts = [
            (self._turned(joints, heading), seen),
            (_compressed(self._turned(moves, heading)), seen_twice),
            (_lengths(moves).sqrt(), seen_twice),
            (spacing, seen[..., 0].float() @ self.pairs.abs() > 1),
            (centre / size if self.coordinates == 2 else centre, is_placed),  # pixels depend on the picture's size
            ((centre - self.level(centre, anybody)) / size, is_placed),
        ]
        if self.shared:
            own_seen = seen[:, :, :, self.shared]
            own = keypoints[:, :, :, self.shared]
            theirs, theirs_seen = _of_nearest_other(own, own_seen, centre)
            places = self._turned((theirs - centre) / size, heading)
            gaps = _lengths((own[:, :, :, :, None] - theirs[:, :, :, None]).flatten(3, 4) / size)
            known = (own_seen[:, :, :, :, None] & theirs_seen[:, :, :, None]).flatten(3, 4)
            parts += [
                (places / (1 + _lengths(places)), theirs_seen & anybody),  # from afar, only the bearing
                (gaps.log1p(), known),
                (_compressed(gaps - earlier(gaps)), known & earlier(known)),
            ]
        values = torch.cat([value.flatten(3) for value, _ in parts], -1)
        return values, torch.cat([known.expand_as(value).flatten(3) for value, known in parts], -1)

    def _heading(self, joints: Tensor) -> Tensor:
        """Its cosine and sine."""
        across = joints[..., 0]
        down = joints[..., 1]
        usual_across, usual_down = self.usual_shape.unbind(-1)
        turns = torch.stack([across * usual_across + down * usual_down, down * usual_across - across * usual_down], -1)
        return F.normalize(turns.sum(-2, keepdim=True), dim=-1)

    def _turned(self, vectors: Tensor, heading: Tensor) -> Tensor:
        if not self.turns_freely:
            return vectors
        along = vectors[..., 0] * heading[..., 0] + vectors[..., 1] * heading[..., 1]
        across = vectors[..., 1] * heading[..., 0] - vectors[..., 0] * heading[..., 1]
        return torch.stack([along, across.abs()], -1)


def _of_nearest_other(keypoints: Tensor, seen: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
    """For each body, the joints of the nearest other, and which of those are seen."""
    slots = torch.arange(keypoints.shape[2], device=keypoints.device)
    is_other = (slots[:, None] != slots) & seen.any(-2).transpose(2, 3)  # batch x steps x bodies x bodies
    distances = _lengths(centre - centre.transpose(2, 3))[..., 0].masked_fill(~is_other, math.inf)
    nearest = distances.argmin(-1)[..., None, None]
    theirs_seen = seen.gather(2, nearest.expand_as(seen)) & is_other.any(-1)[..., None, None]
    return keypoints.gather(2, nearest.expand_as(keypoints)), theirs_seen


def _lengths(vectors: Tensor) -> Tensor:
    return torch.stack(vectors.square().unbind(-1)).sum(0).sqrt()[..., None]  # summing a short last axis is slow


def _compressed(x: Tensor) -> Tensor:
    """A signed root, so that a tracker's jumps do not drown slow movement."""
    return x / (x.abs() + 1e-3).sqrt()


def _spread_out(joints: list[int], most: int) -> list[int]:
    count = min(most, len(joints))
    return [joints[round(index * (len(joints) - 1) / max(count - 1, 1))] for index in range(count)]
