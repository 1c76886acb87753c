"""Joint layouts, by name. A count cannot identify one: body25 and ntu25 both have 25 joints."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from halfseen.core.errors import InputError

# A joint hangs from the first of these that its layout has. A name without a side keeps the child's side, if any.
PARENTS = {
    "spine": "mid_hip",
    "chest": "spine",
    "neck": "chest spine mid_hip",
    "head": "neck",
    "nose": "neck left_shoulder",
    "eye": "nose",
    "eye_inner": "eye",
    "eye_outer": "eye",
    "ear": "eye",
    "mouth": "nose",
    "shoulder": "chest neck hip",
    "elbow": "shoulder",
    "wrist": "elbow",
    "hand": "wrist",
    "hand_tip": "hand",
    "thumb": "wrist",
    "index": "wrist",
    "pinky": "wrist",
    "hip": "mid_hip left_hip",
    "knee": "hip",
    "ankle": "knee",
    "heel": "ankle",
    "foot": "ankle",
    "small_toe": "foot",
}


@dataclass(frozen=True)
class Skeleton:
    name: str
    joints: tuple[str, ...]

    @cached_property
    def parents(self) -> np.ndarray:
        """The joint at the other end of each joint's bone. The root is its own parent."""
        parents = np.arange(len(self.joints))
        for index, joint in enumerate(self.joints):
            part = _part(joint)
            side = joint.removesuffix(part)
            names = [name for parent in PARENTS.get(part, "").split() for name in (side + parent, parent)]
            parents[index] = next((self.joints.index(name) for name in names if name in self.joints), index)
        return parents

    @cached_property
    def torso(self) -> np.ndarray:
        return np.array([_part(joint) in ("shoulder", "hip") for joint in self.joints])

    def limb(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A mask of `count` connected joints, grown along bones from an extremity."""
        chosen = np.zeros(len(self.joints), bool)
        frontier = np.setdiff1d(np.arange(len(chosen)), self.parents)
        for _ in range(count):
            chosen[rng.choice(frontier)] = True
            touching = chosen[self.parents]
            touching[self.parents[chosen]] = True
            frontier = np.flatnonzero(touching & ~chosen)
        return chosen


def _part(joint: str) -> str:
    return joint.removeprefix("left_").removeprefix("right_")


def _side(side: str, parts: str) -> list[str]:
    return [f"{side}_{part}" for part in parts.split()]


def _pairs(parts: str) -> list[str]:
    return [f"{side}_{part}" for part in parts.split() for side in ("left", "right")]


def _left_then_right(parts: str) -> list[str]:
    return _side("left", parts) + _side("right", parts)


_KINECT = [
    *("mid_hip", "spine", "neck", "head"),
    *_left_then_right("shoulder elbow wrist hand"),
    *_left_then_right("hip knee ankle foot"),
]
_KINECT_FROM_MSR = [6, 3, 2, 19, 0, 7, 9, 11, 1, 8, 10, 12, 4, 13, 15, 17, 5, 14, 16, 18]
LAYOUTS = {
    "coco17": ["nose", *_pairs("eye ear shoulder elbow wrist hip knee ankle")],
    "body25": [
        *("nose", "neck", *_side("right", "shoulder elbow wrist"), *_side("left", "shoulder elbow wrist")),
        *("mid_hip", *_side("right", "hip knee ankle"), *_side("left", "hip knee ankle")),
        *("right_eye", "left_eye", "right_ear", "left_ear", *_left_then_right("foot small_toe heel")),
    ],
    "blazepose33": [
        *("nose", *_left_then_right("eye_inner eye eye_outer")),
        *_pairs("ear mouth shoulder elbow wrist pinky index thumb hip knee ankle heel foot"),
    ],
    "ntu25": [*_KINECT, "chest", *_left_then_right("hand_tip thumb")],
    "kinect20": _KINECT,
    "msr20": [_KINECT[index] for index in np.argsort(_KINECT_FROM_MSR)],
}


def skeleton(layout: str) -> Skeleton:
    if layout not in LAYOUTS:
        raise InputError(f"the joint layout {layout!r} is unknown; use one of {', '.join(LAYOUTS)}")
    return Skeleton(layout, tuple(LAYOUTS[layout]))
