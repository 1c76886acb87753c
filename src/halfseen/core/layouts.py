"""The order of joints in each layout that we know. A count cannot identify one: body25 and ntu25 both have 25."""

import numpy as np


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
_COCO = ["nose", *_pairs("eye ear shoulder elbow wrist hip knee ankle")]
_FEET = _left_then_right("foot small_toe heel")
_FINGERS = " ".join(f"finger{number}" for number in range(21))
LAYOUTS = {
    "coco17": _COCO,
    "coco18": [
        *("nose", "neck", *_side("right", "shoulder elbow wrist"), *_side("left", "shoulder elbow wrist")),
        *(*_side("right", "hip knee ankle"), *_side("left", "hip knee ankle")),
        *("right_eye", "left_eye", "right_ear", "left_ear"),
    ],
    "coco133": [*_COCO, *_FEET, *(f"face{number}" for number in range(68)), *_left_then_right(_FINGERS)],
    "halpe26": [*_COCO, "head", "neck", "mid_hip", *_pairs("foot small_toe heel")],
    "h36m": [
        *("mid_hip", *_side("right", "hip knee ankle"), *_side("left", "hip knee ankle"), "spine", "neck", "nose"),
        *("head", *_left_then_right("shoulder elbow wrist")),
    ],
    "body25b": [*_COCO, "neck", "head", *_FEET],
    "body25": [
        *("nose", "neck", *_side("right", "shoulder elbow wrist"), *_side("left", "shoulder elbow wrist")),
        *("mid_hip", *_side("right", "hip knee ankle"), *_side("left", "hip knee ankle")),
        *("right_eye", "left_eye", "right_ear", "left_ear", *_FEET),
    ],
    "blazepose33": [
        *("nose", *_left_then_right("eye_inner eye eye_outer")),
        *_pairs("ear mouth shoulder elbow wrist pinky index thumb hip knee ankle heel foot"),
    ],
    "ntu25": [*_KINECT, "chest", *_left_then_right("hand_tip thumb")],
    "kinect20": _KINECT,
    "msr20": [_KINECT[index] for index in np.argsort(_KINECT_FROM_MSR)],
}
ALIASES = {"coco": "coco17", "cocowholebody": "coco133", "wholebody": "coco133", "halpe": "halpe26"}


def layouts_with(joints: int) -> list[str]:
    return [layout for layout, names in LAYOUTS.items() if len(names) == joints]
