"""Finds up to four people and keeps each in one slot from picture to picture."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from halfseen.perceive.blazepose import JOINTS, BlazePose, Body, Square
from halfseen.perceive.view import shrunk

PEOPLE = 4
SEARCH_EVERY = 8  # steps between searches for newcomers, while somebody is in sight
HOLD = 30  # steps for which a lost person's place is still watched
LEAST_FACE_SCORE = 0.3  # lower than the detector's own 0.5, since the landmark network checks every proposal
# A stranger must be plain to see, while somebody just seen may be mostly hidden.
NEW_SCORE, KNOWN_SCORE, SURE_SCORE = 0.9, 0.2, 0.99
NEW_DOUBT, KNOWN_DOUBT = 0.033, 0.05
SAME_BODY = 0.1  # mean distance between joints, in sides of the body's square
STRANGER_COST = 1.0
THUMBNAIL_PX = 96
CUT = 25  # a median change of this many grey levels is a cut to another scene
TORSO = [11, 12, 23, 24]


@dataclass
class Track:
    body: Body
    square: Square
    colour: np.ndarray
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))  # pixels a step
    missed: int = 0

    def expected(self) -> Square:
        dx, dy = self.velocity * min(self.missed + 1, 4)
        return self.square._replace(x=self.square.x + dx, y=self.square.y + dy)

    def cost(self, body: Body, colour: np.ndarray) -> float:
        """How unlike this person a body is, by place and clothing. Place counts for less once they are long gone."""
        expected = self.expected()
        distance = np.hypot(body.square.x - expected.x, body.square.y - expected.y) / expected.side
        unlike = min(np.abs(colour - self.colour).mean() / 100, 0.5)
        return float(0.4 + min(distance, 0.1) + unlike if self.missed > HOLD else 1.5 * distance + unlike)

    def follow(self, body: Body, colour: np.ndarray) -> None:
        """Move to `body`, but only as far as it is trusted: a half-hidden body would drag the square off."""
        trust = 1.0 if self.missed > HOLD else body.score * body.visibility[TORSO].min()
        change = np.subtract(body.square, self.square)
        change[3] = (change[3] + np.pi) % (2 * np.pi) - np.pi
        self.square = Square(*(self.square + trust * change))
        self.velocity = (self.velocity + trust * change[:2] / (self.missed + 1)) / 2 * (self.missed <= HOLD)
        self.colour = self.colour + 0.1 * trust * (colour - self.colour)
        self.body, self.missed = body, 0


class Tracker:
    def __init__(self, model: BlazePose) -> None:
        self.model = model
        self.tracks: dict[int, Track] = {}
        self.cut, self.slots_used = False, 0
        self._thumbnail: np.ndarray | None = None
        self._step = self._searches = 0

    def __call__(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Keypoints and confidence, people x joints, for the next picture."""
        change = self._change(picture)
        self.cut = bool(np.median(change) > CUT)
        if self.cut:
            self.tracks.clear()
        bodies = self._known_bodies(picture)
        # Nothing has to be looked for in a picture that is empty and still, once it has been searched all over.
        if self._step % SEARCH_EVERY == 0 or (not bodies and (self._step < SEARCH_EVERY or change.max() > CUT)):
            self._add_newcomers(picture, change, bodies)
        self._step += 1
        self._assign(picture, bodies)
        keypoints, confidence = np.zeros((PEOPLE, JOINTS, 2), np.float32), np.zeros((PEOPLE, JOINTS), np.float32)
        for slot, track in self.tracks.items():
            if not track.missed:
                keypoints[slot], confidence[slot] = track.body.joints, track.body.visibility * track.body.score
        return keypoints, confidence

    def squares(self) -> list[Square]:
        return [track.square for track in self.tracks.values() if not track.missed]

    def _change(self, picture: np.ndarray) -> np.ndarray:
        thumbnail = cv2.cvtColor(shrunk(picture, THUMBNAIL_PX), cv2.COLOR_RGB2GRAY)
        previous, self._thumbnail = self._thumbnail, thumbnail
        return cv2.absdiff(thumbnail, thumbnail if previous is None else previous)

    def _known_bodies(self, picture: np.ndarray) -> list[Body]:
        bodies: list[Body] = []
        for track in sorted(self.tracks.values(), key=lambda track: track.missed):
            if track.missed <= HOLD:
                body = self.model.body(picture, track.expected())
                if body.score < KNOWN_SCORE or _among(body, bodies):
                    continue
                if (body.score >= SURE_SCORE and not track.missed) or self.model.doubt(picture, body) < KNOWN_DOUBT:
                    bodies.append(body)
        return bodies

    def _add_newcomers(self, picture: np.ndarray, change: np.ndarray, bodies: list[Body]) -> None:
        for square in self._proposals(picture, change, bodies):
            if len(bodies) == PEOPLE:
                return
            if any(np.hypot(square.x - b.square.x, square.y - b.square.y) < 0.12 * b.square.side for b in bodies):
                continue
            rough = self.model.body(picture, square)
            if rough.score >= KNOWN_SCORE and not _among(rough, bodies):
                body = self.model.body(picture, rough.square)
                if body.score >= NEW_SCORE and not _among(body, bodies) and self.model.doubt(picture, body) < NEW_DOUBT:
                    bodies.append(body)

    def _proposals(self, picture: np.ndarray, change: np.ndarray, bodies: list[Body]) -> Iterator[Square]:
        """Faces in the whole picture, then in one enlarged part of it, then places that need no face."""
        height, width = picture.shape[:2]
        yield from self.model.detect(picture, Square(width / 2, height / 2, max(width, height)), LEAST_FACE_SCORE)
        self._searches += 1
        across, down = [(2, 2), (1, 1), (3, 1), (1, 3), (3, 3)][self._searches % 5]
        part = Square(width * across / 4, height * down / 4, 0.6 * max(width, height))
        yield from self.model.detect(picture, part, LEAST_FACE_SCORE)
        if not self.cut:
            yield from _moving_places(change, width, height)
        if not bodies:
            yield Square(width * (0.5, 0.3, 0.5, 0.7)[self._searches % 4], height * 0.55, height * 1.1)

    def _assign(self, picture: np.ndarray, bodies: list[Body]) -> None:
        colours = [_torso_colour(picture, body) for body in bodies]
        costs = sorted(
            (track.cost(body, colours[index]), slot, index)
            for slot, track in self.tracks.items()
            for index, body in enumerate(bodies)
        )
        waiting, unclaimed = set(range(len(bodies))), set(range(PEOPLE))
        for cost, slot, index in costs:
            if cost < STRANGER_COST and slot in unclaimed and index in waiting:
                self.tracks[slot].follow(bodies[index], colours[index])
                waiting.remove(index)
                unclaimed.remove(slot)
        for slot in unclaimed & self.tracks.keys():
            self.tracks[slot].missed += 1
        longest_gone = sorted(unclaimed, key=lambda slot: -self.tracks[slot].missed if slot in self.tracks else -np.inf)
        for index, slot in zip(sorted(waiting), longest_gone, strict=False):
            self.tracks[slot] = Track(bodies[index], bodies[index].square, colours[index])
            self.slots_used = max(self.slots_used, slot + 1)


def _among(body: Body, others: list[Body]) -> bool:
    """Whether somebody already found has these joints, perhaps with left and right exchanged."""
    for other in others:
        distances = np.linalg.norm(body.joints[:, None] - other.joints, axis=-1).min(1)
        if np.average(distances, weights=body.visibility + 1e-3) < SAME_BODY * max(body.square.side, other.square.side):
            return True
    return False


def _moving_places(change: np.ndarray, width: int, height: int) -> Iterator[Square]:
    moving = cv2.morphologyEx((change > CUT / 2).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 5), np.uint8))
    blobs = cv2.connectedComponentsWithStats(moving)[2][1:]
    for left, top, across, down, area in blobs[np.argsort(-blobs[:, 4])[:2]] / THUMBNAIL_PX:
        if area > 0.1 and down > 0.08:
            yield Square((left + across / 2) * width, (top + down / 2) * height, 1.4 * down * height)


def _torso_colour(picture: np.ndarray, body: Body) -> np.ndarray:
    x, y = body.joints[TORSO].mean(0)
    return Square(x, y, body.square.side / 10).crop(picture, 6, cv2.BORDER_REPLICATE).mean((0, 1))
