"""Steady close-ups: of everybody in a picture, and of each person."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.sightings import COMPANY_S, NOBODY, Sighting, in_company

SCENE = -1  # the track of everybody, beside the people's identities
ZOOM = 0.85  # of a body's square: room for a raised arm, and little more
SLACK = 0.1  # people may stray by this share of a close-up before it follows
PULL = 0.3  # the share of the way that it then goes at each step
PATIENCE_STEPS = 30  # with nobody seen, before the scene's close-up goes back to the whole picture
SEEN_JOINT = 0.3
MASK_CELLS = 21

Box = tuple[int, int, int, int]  # left, top, right, bottom


class Framing(NamedTuple):
    """Where a track's close-up is. Tracks with equal framings share their work."""

    box: Box
    slot: int | None = None  # of the one person that it is about; None if it is about all whom it shows


class CloseUp(NamedTuple):
    """What an extractor is shown."""

    picture: np.ndarray
    previous: np.ndarray  # the picture of the step before
    framing: Framing
    sighting: Sighting
    wrist_joints: list[int]

    def now(self, size_px: int) -> np.ndarray:
        return self._cut(self.picture, size_px)

    def before(self, size_px: int) -> np.ndarray:
        """The same place, a step earlier."""
        return self._cut(self.previous, size_px)

    @property
    def wrists(self) -> np.ndarray:
        """Those that are seen, in shares of the close-up."""
        slots = np.s_[:] if self.framing.slot is None else [self.framing.slot]
        seen = self.sighting.confidence[slots][:, self.wrist_joints] > SEEN_JOINT
        return self._shares(self.sighting.keypoints[slots][:, self.wrist_joints][seen])

    def own_part(self, size_px: int) -> np.ndarray:
        """A mask that is 0 where somebody else's joints are nearer than this person's."""
        slots, joints = np.nonzero(self.sighting.confidence > SEEN_JOINT)
        is_own = slots == self.framing.slot
        if self.framing.slot is None or is_own.all() or not is_own.any():
            return np.ones(1, np.float32)
        points = self._shares(self.sighting.keypoints[slots, joints])
        is_near = (np.abs(points - 0.5) < 1).all(1) | is_own
        cells = (np.indices((MASK_CELLS, MASK_CELLS)).T + 0.5) / MASK_CELLS
        nearest = np.square(cells[:, :, None] - points[is_near]).sum(-1).argmin(-1)
        return np.asarray(cv2.resize(is_own[is_near][nearest].astype(np.float32), (size_px, size_px))[..., None])

    def _cut(self, picture: np.ndarray, size_px: int) -> np.ndarray:
        left, top, right, bottom = self.framing.box
        return shrunk(picture[top:bottom, left:right], size_px)

    def _shares(self, points: np.ndarray) -> np.ndarray:
        box = np.array(self.framing.box)
        return np.asarray((points - box[:2]) / (box[2:] - box[:2]))


class Framer:
    """Frames the tracks that are wanted: the `scene` at every step, the `people`, or both.

    With nobody in sight, the scene is the `focus`: left, top, right and bottom, in shares of the picture.
    """

    def __init__(self, scene: bool, people: bool, focus: Sequence[float]) -> None:
        self._focus = np.array(focus)
        self._wants_scene = scene
        self._wants_people = people
        self._scene = _Follower(self._focus)
        self._people: dict[int, _Follower] = {}
        self._empty_steps = 0
        self._company_steps = 0

    def __call__(self, size: np.ndarray, sighting: Sighting) -> dict[int, Framing]:
        """By track, for the next picture, whose width and height are `size`."""
        seen = sighting.squares[sighting.squares[:, 2] > 0]
        self._empty_steps = 0 if len(seen) else self._empty_steps + 1
        if sighting.is_cut or self._empty_steps > PATIENCE_STEPS:
            self._scene = _Follower(self._focus)
        scene = Framing(self._scene.follow(size, seen))
        if not self._wants_people:
            return {SCENE: scene}
        people = self._frame_people(size, sighting)
        if len(people) == 1:
            people = dict.fromkeys(people, scene)
        has_company = in_company(sighting.confidence.mean(1) * sighting.alive).any()
        self._company_steps = self._company_steps + 1 if has_company else 0
        if self._company_steps > TIMELINE.count(COMPANY_S) and not self._wants_scene:
            return people
        return {SCENE: scene, **people}

    def _frame_people(self, size: np.ndarray, sighting: Sighting) -> dict[int, Framing]:
        slots = {int(identity): slot for slot, identity in enumerate(sighting.identities) if identity != NOBODY}
        self._people = {identity: self._people.get(identity) or _Follower(self._focus) for identity in slots}
        is_seen = sighting.squares[:, 2] > 0
        centres = sighting.squares[is_seen, :2]
        framings = {}
        for identity, slot in slots.items():
            box = self._people[identity].follow(size, sighting.squares[[slot] if is_seen[slot] else []])
            is_taken = ((centres >= box[:2]) & (centres <= box[2:])).all(1).any()
            if is_seen[slot] or not is_taken:  # the place of somebody hidden must not show another's work
                framings[identity] = Framing(box, slot)
        return framings


class _Follower:
    """Follows people as a camera operator would: not at every twitch, and waiting while they are hidden."""

    def __init__(self, focus: np.ndarray) -> None:
        self._focus = focus
        self._box: np.ndarray | None = None
        self._is_moving = False

    def follow(self, size: np.ndarray, squares: np.ndarray) -> Box:
        if len(squares):
            wanted = _around(squares, size)
            box = wanted if self._box is None else self._box
            stray = np.abs(wanted - box).max() / (wanted[2:] - wanted[:2]).max()
            self._is_moving = stray > (SLACK / 3 if self._is_moving else SLACK)
            self._box = box + PULL * (wanted - box) if self._is_moving else box
        left, top, right, bottom = np.rint(self._focus * np.tile(size, 2) if self._box is None else self._box)
        return int(left), int(top), int(right), int(bottom)


def _around(squares: np.ndarray, size: np.ndarray) -> np.ndarray:
    halves = squares[:, 2:] * ZOOM / 2
    low = (squares[:, :2] - halves).min(0)
    high = (squares[:, :2] + halves).max(0)
    sides = np.minimum(max((high - low).max(), 8), size)
    corner = ((low + high - sides) / 2).clip(0, size - sides)
    return np.r_[corner, corner + sides]


def shrunk(picture: np.ndarray, size_px: int) -> np.ndarray:
    """Area averaging is slow except by whole factors, so interpolate to twice the size and halve that."""
    return cv2.resize(cv2.resize(picture, (2 * size_px,) * 2), (size_px,) * 2, interpolation=cv2.INTER_AREA)
