"""Finds people, and knows each again from picture to picture and after an absence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, product

import cv2
import numpy as np

from halfseen.extraction.blazepose import JOINTS, BlazePose, Body, Square
from halfseen.extraction.crop import shrunk
from halfseen.extraction.sightings import NOBODY, STAY_STEPS, Sighting

MOST_PEOPLE = 24  # in sight at once
MOST_REMEMBERED = 48
CROWD = 3  # from so many in sight, more are likely, and are looked for at their size
SEARCH_EVERY = 8  # steps between searches for newcomers, while somebody is in sight
HOLD = 30  # steps for which a lost person's place is still watched
LEAST_FACE_SCORE = 0.3  # lower than the detector's own 0.5, since the landmark network checks every proposal
# A stranger must be plain to see, while somebody just seen may be mostly hidden.
NEW_SCORE = 0.9
KNOWN_SCORE = 0.2
SURE_SCORE = 0.99
NEW_DOUBT = 0.033
KNOWN_DOUBT = 0.05
UPRIGHT_RADIANS = 0.8
LYING_SCORE = 0.995
LYING_DOUBT = 0.012
PATIENCE = 75  # steps of movement without a person, after which it searches only now and then
SMALL_BODY = 0.3  # of the picture's longer side. Where one is that small, others may have been overlooked.
EDGE = 0.25  # of a body's square: from the side of the picture
SAME_BODY = 0.1  # mean distance between joints, in sides of the body's square
STRANGER_COST = 1.0
TILE_BODIES = 1.5  # a tile's side, in sides of a body's square
TILES_A_SEARCH = 4
THUMBNAIL_PX = 96
CUT = 25  # a median change of this many grey levels is a cut to another scene
TORSO = [11, 12, 23, 24]


@dataclass
class Person:
    identity: int
    body: Body
    square: Square
    colour: np.ndarray
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))  # pixels a step
    missed: int = 0
    is_alive: bool = False
    slot: int | None = None  # in the pose arrays, which is theirs for as long as they stay

    def expected(self) -> Square:
        dx, dy = self.velocity * min(self.missed + 1, 4)
        return self.square._replace(x=self.square.x + dx, y=self.square.y + dy)

    def cost(self, body: Body, colour: np.ndarray, width_px: int) -> float:
        """How unlike this person a body is, by place and clothing. Place counts for less once they are long gone."""
        expected = self.expected()
        distance = np.hypot(body.square.x - expected.x, body.square.y - expected.y) / expected.side
        unlike = np.abs(colour - self.colour).mean() / 100
        has_left = min(self.square.x, width_px - self.square.x) < EDGE * self.square.side  # rather than been hidden
        by_place = 1.5 * distance + min(unlike, 0.5) if self.missed <= (HOLD if has_left else STAY_STEPS) else np.inf
        by_clothing = 0.4 + 0.25 * min(distance, 1) + 1.4 * unlike if self.missed > HOLD else np.inf
        return float(min(by_place, by_clothing))

    def follow(self, body: Body, colour: np.ndarray) -> None:
        """Move to `body`, but only as far as it is trusted: a half-hidden body would drag the square off."""
        trust = 1.0 if self.missed > HOLD else body.score * body.visibility[TORSO].min()
        change = np.subtract(body.square, self.square)
        change[3] = (change[3] + np.pi) % (2 * np.pi) - np.pi
        self.square = Square(*(self.square + trust * change))
        self.velocity = (self.velocity + trust * change[:2] / (self.missed + 1)) / 2 * (self.missed <= HOLD)
        self.colour = self.colour + 0.1 * trust * (colour - self.colour)
        self.body = body
        self.missed = 0


class Tracker:
    """A `wary` one doubts bodies that lie down, as tools and furniture seem to, and tires of fruitless searches."""

    def __init__(self, model: BlazePose, wary: bool = True) -> None:
        self.model = model
        self._wary = wary
        self._fruitless = 0.0  # about the number of late steps in which something moved and nobody was found
        self._people: list[Person] = []
        self._identities = count()
        self._thumbnail: np.ndarray | None = None
        self._step = 0
        self._searches = 0
        self._busy_until = 0  # the step up to which it searches every picture

    def __call__(self, picture: np.ndarray) -> Sighting:
        """Who is in the next `picture`, in its pixels."""
        change = self._change(picture)
        is_cut = bool(np.median(change) > CUT)
        for person in self._people if is_cut else ():
            person.missed = max(person.missed, STAY_STEPS + 1)
            person.slot = None
        bodies = self._known_bodies(picture)
        # Nothing has to be looked for in a picture that is empty and still, once it has been searched all over.
        is_unexplained = not bodies and (self._step < SEARCH_EVERY or change.max() > CUT)
        self._fruitless = 0 if bodies or is_cut else max(self._fruitless + (1 if is_unexplained else -0.25), 0)
        self._fruitless = min(self._fruitless, 2 * PATIENCE)
        is_deserted = self._wary and self._fruitless > PATIENCE
        if self._step % SEARCH_EVERY == 0 or (is_unexplained and not is_deserted) or self._step < self._busy_until:
            known = len(bodies)
            self._add_newcomers(picture, None if is_cut else change, bodies)
            is_small = any(body.square.side < SMALL_BODY * max(picture.shape) for body in bodies[known:])
            if len(bodies) > known and ((self._wary and is_small) or len(bodies) >= CROWD):
                self._busy_until = self._step + SEARCH_EVERY
        self._step += 1
        self._assign(picture, bodies)
        for person in self._people:
            if not (person.missed or person.is_alive or is_cut):
                person.is_alive = _stirs(person.body, change, picture)
        return self._sighting(is_cut)

    def _sighting(self, is_cut: bool) -> Sighting:
        staying = {person.slot: person for person in self._people if person.slot is not None}
        slots = max(staying, default=0) + 1
        joints = np.zeros((slots, JOINTS, 3), np.float32)
        squares = np.zeros((slots, 3), np.float32)
        identities = np.full(slots, NOBODY)
        alive = np.zeros(slots, bool)
        for slot, person in staying.items():
            alive[slot] = person.is_alive
            identities[slot] = person.identity
            if not person.missed:
                joints[slot] = np.c_[person.body.joints, person.body.visibility * person.body.score]
                squares[slot] = person.square[:3]
        return Sighting(joints[..., :2], joints[..., 2], squares, identities, alive, is_cut)

    def _change(self, picture: np.ndarray) -> np.ndarray:
        thumbnail = cv2.cvtColor(shrunk(picture, THUMBNAIL_PX), cv2.COLOR_RGB2GRAY)
        previous = self._thumbnail
        self._thumbnail = thumbnail
        return cv2.absdiff(thumbnail, thumbnail if previous is None else previous)

    def _known_bodies(self, picture: np.ndarray) -> list[Body]:
        bodies: list[Body] = []
        for person in sorted(self._people, key=lambda person: person.missed):
            if person.missed <= HOLD:
                body = self.model.body(picture, person.expected())
                if body.score < KNOWN_SCORE or _among(body, bodies):
                    continue
                if (body.score >= SURE_SCORE and not person.missed) or self.model.doubt(picture, body) < KNOWN_DOUBT:
                    bodies.append(body)
        return bodies

    def _add_newcomers(self, picture: np.ndarray, change: np.ndarray | None, bodies: list[Body]) -> None:
        for square in self._proposals(picture, change, bodies):
            if len(bodies) == MOST_PEOPLE:
                return
            if any(np.hypot(square.x - b.square.x, square.y - b.square.y) < 0.12 * b.square.side for b in bodies):
                continue
            rough = self.model.body(picture, square)
            if rough.score >= KNOWN_SCORE and not _among(rough, bodies):
                body = self.model.body(picture, rough.square)
                is_lying = self._wary and abs(body.square.angle) > UPRIGHT_RADIANS
                least_score, most_doubt = (LYING_SCORE, LYING_DOUBT) if is_lying else (NEW_SCORE, NEW_DOUBT)
                if (
                    body.score >= least_score
                    and not _among(body, bodies)
                    and self.model.doubt(picture, body) < most_doubt
                ):
                    bodies.append(body)

    def _proposals(self, picture: np.ndarray, change: np.ndarray | None, bodies: list[Body]) -> Iterator[Square]:
        """Faces in the whole picture, then in one enlarged part of it, then places that need no face."""
        height, width = picture.shape[:2]
        yield from self.model.detect(picture, Square(width / 2, height / 2, max(width, height)), LEAST_FACE_SCORE)
        self._searches += 1
        across, down = [(2, 2), (1, 1), (3, 1), (1, 3), (3, 3)][self._searches % 5]
        part = Square(width * across / 4, height * down / 4, 0.6 * max(width, height))
        yield from self.model.detect(picture, part, LEAST_FACE_SCORE)
        if len(bodies) >= CROWD:
            for tile in _tiles(width, height, bodies, self._searches):
                yield from self.model.detect(picture, tile, LEAST_FACE_SCORE)
        if change is not None:
            yield from _moving_places(change, width, height)
        if not bodies:
            yield Square(width * (0.5, 0.3, 0.5, 0.7)[self._searches % 4], height * 0.55, height * 1.1)

    def _assign(self, picture: np.ndarray, bodies: list[Body]) -> None:
        """Give each body to the person most like it, the surest pair first, or else to a newcomer."""
        colours = [_torso_colour(picture, body) for body in bodies]
        costs = sorted(
            (person.cost(body, colours[index], picture.shape[1]), number, index)
            for number, person in enumerate(self._people)
            for index, body in enumerate(bodies)
        )
        waiting = set(range(len(bodies)))
        unclaimed = dict(enumerate(self._people))
        for cost, number, index in costs:
            if cost < STRANGER_COST and number in unclaimed and index in waiting:
                unclaimed.pop(number).follow(bodies[index], colours[index])
                waiting.remove(index)
        for person in unclaimed.values():
            person.missed += 1
        for index in sorted(waiting):
            self._people.append(Person(next(self._identities), bodies[index], bodies[index].square, colours[index]))
        self._people = sorted(self._people, key=lambda person: person.missed)[:MOST_REMEMBERED]
        self._give_slots()

    def _give_slots(self) -> None:
        for person in self._people:
            if person.missed > STAY_STEPS:
                person.slot = None
        taken = {person.slot for person in self._people}
        free = (slot for slot in count() if slot not in taken)
        for person in self._people:
            if person.slot is None and not person.missed:
                person.slot = next(free)


def _tiles(width: int, height: int, bodies: list[Body], search: int) -> list[Square]:
    """The next few of the overlapping squares in which people of the size of those `bodies` have clear faces."""
    side = max(TILE_BODIES * np.median([body.square.side for body in bodies]), min(width, height) / 4)
    across, down = (np.linspace(0, size, 2 * max(round(size / side / 0.6), 1) + 1)[1::2] for size in (width, height))
    tiles = [Square(x, y, side) for y, x in product(down, across)]
    return [tiles[(search * TILES_A_SEARCH + n) % len(tiles)] for n in range(min(TILES_A_SEARCH, len(tiles)))]


def _among(body: Body, others: list[Body]) -> bool:
    """Whether somebody already found has these joints, perhaps with left and right exchanged."""
    for other in others:
        distances = np.linalg.norm(body.joints[:, None] - other.joints, axis=-1).min(1)
        if np.average(distances, weights=body.visibility + 1e-3) < SAME_BODY * max(body.square.side, other.square.side):
            return True
    return False


def _stirs(body: Body, change: np.ndarray, picture: np.ndarray) -> bool:
    """Whether the picture changes anywhere near these joints."""
    cells = body.joints / picture.shape[1::-1] * THUMBNAIL_PX
    left, top = np.maximum(cells.min(0) - 1, 0).astype(int)
    right, bottom = np.maximum(cells.max(0) + 2, 0).astype(int)
    return bool(change[top:bottom, left:right].max(initial=0) > CUT / 3)


def _moving_places(change: np.ndarray, width: int, height: int) -> Iterator[Square]:
    moving = cv2.morphologyEx((change > CUT / 2).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 5), np.uint8))
    blobs = cv2.connectedComponentsWithStats(moving)[2][1:]
    for left, top, across, down, area in blobs[np.argsort(-blobs[:, 4])[:2]] / THUMBNAIL_PX:
        if area > 0.1 and down > 0.08:
            yield Square((left + across / 2) * width, (top + down / 2) * height, 1.4 * down * height)


def _torso_colour(picture: np.ndarray, body: Body) -> np.ndarray:
    x, y = body.joints[TORSO].mean(0)
    return Square(x, y, body.square.side / 10).crop(picture, 6, cv2.BORDER_REPLICATE).mean((0, 1))
