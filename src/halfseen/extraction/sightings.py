"""Who is where at each step, from the tracker or from a pose file. A person keeps one slot for as long as they stay."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from halfseen.core.blocks import by_blocks
from halfseen.core.segments import merged, runs
from halfseen.core.skeleton import skeleton
from halfseen.core.streams import SEEN_CONFIDENCE, Poses
from halfseen.extraction.clock import TIMELINE

SKELETON = skeleton("blazepose33")  # the tracker's
NOBODY = -1
STAY_S = 10.0  # for which somebody who cannot be seen is taken to be where they were
STAY_STEPS = TIMELINE.count(STAY_S)
COMPANY_S = 3.0  # in sight together for this long, people get timelines of their own
SIDE_IN_REACHES = 3.0  # a body's square, in distances from its centre to its furthest joint
STEADY_STEPS = 61


class Sighting(NamedTuple):
    """One step."""

    keypoints: np.ndarray  # slots x joints x 2
    confidence: np.ndarray  # slots x joints
    squares: np.ndarray  # slots x (x, y, side), around each body; the side is 0 if it is not seen
    identities: np.ndarray  # slots
    alive: np.ndarray  # slots: whether the picture has ever changed where they are, as it does not for a chair
    is_cut: bool = False  # to another scene

    @classmethod
    def unseen(cls, identities: np.ndarray | None = None, is_cut: bool = False) -> "Sighting":
        """Nobody is seen, though those of these `identities` stay."""
        identities = np.array([NOBODY]) if identities is None else identities
        joints = np.zeros((len(identities), len(SKELETON.joints), 3), np.float32)
        return cls(joints[..., :2], joints[..., 2], joints[:, 0], identities, np.zeros(len(identities), bool), is_cut)

    def moved(self, scale: float, offset: np.ndarray) -> "Sighting":
        """In the pixels of another picture: multiplied by `scale`, and then `offset` is added."""
        keypoints = (self.keypoints * scale + offset) * (self.confidence > 0)[..., None]
        squares = self.squares * scale + np.r_[offset, 0]
        return self._replace(keypoints=keypoints.astype(np.float32), squares=squares.astype(np.float32))


@dataclass(frozen=True)
class Sightings:
    """Every step, with `Sighting`'s arrays stacked."""

    poses: Poses
    squares: np.ndarray
    identities: np.ndarray
    alive: np.ndarray
    cuts: np.ndarray

    @classmethod
    def of(cls, poses: Poses, steps: int) -> "Sightings":
        """From the 2D `poses` of a file, in which each slot is one individual."""
        poses = poses.on(TIMELINE, steps)
        return cls(poses, _squares(poses), identities_in(poses), poses.presence() > 0, np.zeros(steps, bool))

    def __getitem__(self, step: int) -> Sighting:
        arrays = self.poses.keypoints, self.poses.confidence, self.squares, self.identities, self.alive
        keypoints, confidence, squares, identities, alive = (array[step] for array in arrays)
        return Sighting(keypoints, confidence, squares, identities, alive, bool(self.cuts[step]))


def identities_in(poses: Poses) -> np.ndarray:
    """Frames x slots: the slot's own number while its person stays, and otherwise NOBODY."""
    seen = poses.presence() > 0
    identities = np.full(seen.shape, NOBODY, np.int16)
    for slot, column in enumerate(seen.T):
        spans = runs(column)
        for first, last in merged(spans[column[spans[:, 0]]] + (0, poses.timeline.count(STAY_S))):
            identities[first:last, slot] = slot
    return identities


def in_company(presence: np.ndarray) -> np.ndarray:
    """Whether each slot's person is seen while another is, from their joints' mean confidence."""
    seen = presence >= SEEN_CONFIDENCE
    return np.asarray(seen & (seen.sum(-1, keepdims=True) > 1))


def _squares(poses: Poses) -> np.ndarray:
    """Centred on the hips, if the layout has any, and of a size that a raised arm does not change."""
    anchors = np.array(["hip" in joint for joint in poses.skeleton.joints]) + 0.01

    def measured(keypoints: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        weights = (confidence * anchors)[..., None]
        centres = (keypoints * weights).sum(2) / weights.sum(2).clip(1e-9)
        distances = np.linalg.norm(keypoints - centres[:, :, None], axis=-1) * (confidence > 0)
        return np.dstack([centres, SIDE_IN_REACHES * distances.max(2)]).astype(np.float32)

    from scipy.ndimage import median_filter  # it is slow to import

    squares = np.array(by_blocks(measured, poses.keypoints, poses.confidence))
    for sides in squares[..., 2].T:
        sides[sides > 0] = median_filter(sides[sides > 0], STEADY_STEPS, mode="mirror")
    return squares
