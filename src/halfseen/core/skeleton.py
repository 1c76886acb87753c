"""Named joints, and what their names tell: bones, limbs, and counterparts in other layouts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from halfseen.core.errors import InputError
from halfseen.core.layouts import ALIASES, LAYOUTS

# A joint hangs from the first of these that its layout has. A name without a side keeps the child's side, if any.
PARENTS = {
    "spine": "mid_hip",
    "chest": "spine",
    "neck": "chest spine mid_hip",
    "head": "neck",
    "nose": "neck left_shoulder",
    "face": "nose",
    "finger": "wrist",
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
STAND_INS = {
    "mid_hip": ["left_hip right_hip"],
    "hip": ["mid_hip"],  # as MMPose names it
    "neck": ["left_shoulder right_shoulder"],
    "chest": ["left_shoulder right_shoulder"],
    "spine": ["left_shoulder right_shoulder left_hip right_hip"],
    "head": ["left_ear right_ear", "nose"],
    "nose": ["head"],
    "hand": ["index pinky", "wrist"],
}
CUSTOM = "custom"


@dataclass(frozen=True)
class Skeleton:
    name: str
    joints: tuple[str, ...]

    @cached_property
    def parents(self) -> np.ndarray:
        """The joint at the other end of each joint's bone. The root is its own parent."""
        parents = np.arange(len(self.joints))
        for index, joint in enumerate(self.joints):
            side = joint.removesuffix(_part(joint))
            part = _part(joint).rstrip("0123456789")
            names = [name for parent in PARENTS.get(part, "").split() for name in (side + parent, parent)]
            parents[index] = next((self.joints.index(name) for name in names if name in self.joints), index)
        loose = np.flatnonzero(parents == np.arange(len(parents)))
        parents[loose[1:]] = loose[:-1]  # joints that we know nothing of, such as an animal's, make a chain
        return parents

    @cached_property
    def drawn_bones(self) -> np.ndarray:
        """Pairs of joints. Without a neck the nose hangs from a shoulder, but it is the shoulders that look joined."""
        bones = np.c_[np.arange(len(self.joints)), self.parents]
        if {"nose", "left_shoulder", "right_shoulder"} <= set(self.joints) and "neck" not in self.joints:
            bones[self.joints.index("nose"), 0] = self.joints.index("right_shoulder")
        return bones

    @cached_property
    def opposites(self) -> list[int]:
        """Each joint's counterpart on the other side, or itself."""
        sides = ([f"{side}_{_part(joint)}" for side in ("left", "right")] for joint in self.joints)
        names = (
            pair[pair[0] == joint] if joint in pair else joint for joint, pair in zip(self.joints, sides, strict=True)
        )
        return [self.joints.index(name) if name in self.joints else own for own, name in enumerate(names)]

    @cached_property
    def torso(self) -> np.ndarray:
        return np.array([_part(joint) in ("shoulder", "hip") for joint in self.joints])

    @cached_property
    def parts(self) -> list[str]:
        """For each joint: the shoulder or hip whose limb it is on, or else the torso."""

        def part(index: int) -> str:
            joint = self.joints[index]
            if _part(joint) in ("shoulder", "hip"):
                return joint
            return (
                "torso"
                if joint == "nose" or self.parents[index] == index or self.name == CUSTOM
                else part(self.parents[index])
            )

        return [part(index) for index in range(len(self.joints))]

    def main_joints(self, most: int) -> list[int]:
        """Those of the face, fingers and toes come last."""
        minor = [
            _part(joint).startswith(("eye", "ear", "mouth", "face", "finger", "pinky", "thumb", "small"))
            for joint in self.joints
        ]
        return sorted(np.argsort(minor, kind="stable")[:most].tolist())

    def sources_in(self, other: "Skeleton") -> list[list[int]]:
        """For each joint, those of `other` whose mean stands for it: its namesake, a stand-in, or none."""
        places = {name: index for index, name in enumerate(other.joints)}
        sources = []
        for joint in self.joints:
            side = joint.removesuffix(_part(joint))
            options = [[joint], *([side + name for name in names.split()] for names in STAND_INS.get(_part(joint), ()))]
            sources.append(
                next(([places[name] for name in names] for names in options if places.keys() >= {*names}), [])
            )
        return sources

    def scatter(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A mask of any `count` joints."""
        return rng.permutation(len(self.joints)) < count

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


def skeleton_of(joints: Sequence[str]) -> Skeleton:
    """Joints that a file names. They may be any, but `LWrist` or `Left wrist` is our left_wrist."""
    words = (re.sub(r"(?<=[a-zLR])(?=[A-Z][a-z])|[ -]", "_", joint.strip()).lower() for joint in joints)
    names = [re.sub("^l_", "left_", re.sub("^r_", "right_", name)).replace("big_toe", "foot") for name in words]
    if len(set(names)) < len(names):
        raise InputError(f"two joints are called {max(names, key=names.count)!r}; rename one")
    return Skeleton(next((layout for layout, known in LAYOUTS.items() if known == names), CUSTOM), tuple(names))


def skeleton(written: str) -> Skeleton:
    layout = re.sub(r"[\W_]", "", written.lower())
    layout = ALIASES.get(layout, layout)
    if layout not in LAYOUTS:
        raise InputError(f"the joint layout {written!r} is unknown; use one of {', '.join(LAYOUTS)}")
    return Skeleton(layout, tuple(LAYOUTS[layout]))
