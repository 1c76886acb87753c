"""The table of clip classifiers. A new one is a module beside this file and a line here."""

from halfseen.core.errors import InputError
from halfseen.methods.depth_cca import DepthCCA, DepthCCASettings
from halfseen.methods.halfseen.clips import KINDS, HalfseenClips
from halfseen.methods.late_fusion import LateFusion, LateFusionSettings
from halfseen.methods.method import Method
from halfseen.methods.roc_gcn import RocGcn, RocGcnSettings
from halfseen.methods.settings import Settings
from halfseen.nn.classifier import Classifier

CLASSIFIERS: dict[str, Method[Classifier]] = {
    "halfseen": Method(lambda spec, _: HalfseenClips(spec), Settings, kinds=KINDS),
    "late-fusion": Method(
        LateFusion, LateFusionSettings, (("rgb", "pose"), ("rgb",), ("pose",)), ("embedding", "pose")
    ),
    "roc-gcn": Method(RocGcn, RocGcnSettings, (("pose",),), holds_out=False),
    "depth-cca": Method(DepthCCA, DepthCCASettings, (("depth",),), ("descriptor",), holds_out=False),
}


def classifier_named(name: str) -> Method[Classifier]:
    if name not in CLASSIFIERS:
        raise InputError(
            f"there is no method {name!r} for clips; choose from {', '.join(CLASSIFIERS)}, or give labels with times"
        )
    return CLASSIFIERS[name]
