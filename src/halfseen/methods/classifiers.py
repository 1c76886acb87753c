"""The table of clip classifiers. A new one is a module beside this file and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from halfseen.core.errors import InputError
from halfseen.methods.depth_cca import DepthCCA, DepthCCASettings
from halfseen.methods.halfseen.clips import HalfseenClips
from halfseen.methods.late_fusion import LateFusion, LateFusionSettings
from halfseen.methods.roc_gcn import STREAM_WEIGHTS, RocGcn, RocGcnSettings
from halfseen.methods.settings import Settings
from halfseen.nn.classifier import Classifier
from halfseen.nn.detector import Shape


@dataclass(frozen=True)
class Method:
    build: Callable[[Shape, Any], Classifier]
    streams: tuple[tuple[str, ...], ...]  # the combinations it can take, best first
    settings_type: type[Settings]
    holds_out: bool = True
    skeleton_streams: tuple[str, ...] = ()  # its own ways to read poses, which --streams may name too


ANY = tuple(option for size in (3, 2, 1) for option in combinations(("rgb", "pose", "depth"), size))
CLASSIFIERS = {
    "halfseen": Method(lambda shape, _: HalfseenClips(shape), ANY, Settings),
    "late-fusion": Method(LateFusion, (("rgb", "pose"), ("rgb",), ("pose",)), LateFusionSettings),
    "roc-gcn": Method(RocGcn, (("pose",),), RocGcnSettings, holds_out=False, skeleton_streams=(*STREAM_WEIGHTS,)),
    "depth-cca": Method(DepthCCA, (("depth",),), DepthCCASettings, holds_out=False),
}


def classifier_named(name: str) -> Method:
    if name not in CLASSIFIERS:
        raise InputError(
            f"there is no method {name!r} for clips; choose from {', '.join(CLASSIFIERS)}, or give labels with times"
        )
    return CLASSIFIERS[name]
