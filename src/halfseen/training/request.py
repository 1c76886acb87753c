"""What a user asks of training, and the checks that both tasks make of it before any video is watched."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError, Problems, warn
from halfseen.core.recording import POSE
from halfseen.core.region import Zone
from halfseen.core.streams import Poses
from halfseen.extraction.backbones import DEFAULT, describe
from halfseen.extraction.cache import content_digest, path_for
from halfseen.extraction.inputs import Source, remedy_for
from halfseen.formats.annotations import check_labelled
from halfseen.formats.labels import Labels
from halfseen.formats.model_card import Card
from halfseen.inference.signature import check_streams
from halfseen.methods.method import Method

COMPANY_SHARE = 0.2  # of frames with a second person, from which a network is told where others are


@dataclass(frozen=True)
class Request:
    method: str = "halfseen"
    streams: str | Sequence[str] | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    epochs: int | None = None
    holdout: float = 0.2
    group: str | None = None
    seed: int = 0
    labelled: str | None = None

    def __post_init__(self) -> None:
        check_labelled(self.labelled)
        if not 0 <= self.holdout < 1:
            raise InputError(f"the holdout is {self.holdout}; give a share from 0 up to 1, such as 0.2")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"the seed is {self.seed}; give a whole number from 0 to {2**32 - 1}")
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"the number of epochs is {self.epochs}; give 1 or more")

    def card_fields(self, method: Method[Any], given: "TrainingSet", problems: Problems) -> dict[str, Any]:
        """Those that both tasks have. Raises whatever is in `problems` by then."""
        first = given.sources[0]
        every = dict.fromkeys(spec for source in given.sources for spec in source.specs.values())
        modalities, settings = method.choose(self.streams, self.settings, every)
        inputs = {name: spec for name, spec in first.specs.items() if spec.modality in modalities}
        inputs = {name: spec for name, spec in inputs.items() if spec.kind in method.kinds}
        if POSE in inputs and all(spec.kind != "descriptor" for spec in inputs.values()):
            inputs[POSE] = inputs.pop(POSE)  # a gate takes it last
        for source in given.sources:
            check_streams(inputs, source, f"{first.given.name} has", problems)
            for modality in sorted(set(modalities) - source.modalities):
                remedy = remedy_for([modality])
                problems.append(f"{source.given.name}: it has no {modality}; {remedy}, or change --streams")
        problems.raise_any()
        classes = sorted(given.labels.actions.label.unique())
        limits.CLASSES.check(len(classes), given.labels.source)
        backbone = first.options.backbone
        return {
            "method": self.method,
            "classes": classes,
            "inputs": inputs,
            "backbone": None if backbone == DEFAULT else _pinned(backbone),
            "tracking": first.options.tracking,
            "focus": first.options.focus,
            "zones": _zones(given.sources),
            "settings": settings.model_dump(),
            "seed": self.seed,
        }


@dataclass(frozen=True)
class TrainingSet:
    """Labels with their recordings, less any that are damaged."""

    labels: Labels
    sources: list[Source]

    def of(self, names: Collection[str]) -> "TrainingSet":
        return TrainingSet(self.labels.of(names), [source for source in self.sources if source.given.name in names])

    def key(self, card: Card, *options: object) -> Path:
        """A checkpoint's place. Its name covers all that decides a model, so a changed input is never resumed from."""
        rows = pd.util.hash_pandas_object(self.labels.rows.astype(str), index=False).to_numpy().tobytes()
        given = [(s.given.duration_s, s.given.poses and s.given.poses.skeleton.name) for s in self.sources]
        digests = [content_digest(path) for source in self.sources for path in source.files]
        return path_for((version("halfseen"), card, rows, given, digests, options), ".checkpoint")


def groups_of(labels: Labels, column: str | None, problems: Problems) -> dict[str, str] | None:
    """Each recording's subject or site."""
    if column is None:
        return None
    heading = next((name for name in labels.rows if name.lower() == column.lower()), None)
    if heading is None:
        problems.append(f"{labels.source}: there is no column {column!r}; --group takes one of {list(labels.rows)}")
        return None
    groups = {}
    for video, cells in labels.rows[heading].fillna("").astype(str).str.strip().groupby(labels.rows.video):
        if len(values := sorted(set(cells) - {""})) == 1:
            groups[video] = values[0]
        else:
            problems.append(f"{labels.place(cells.index[0])} ({video}): its {column} is {values}; give it just one")
    return groups


def _pinned(backbone: str) -> str:
    """A hub's model with its revision, so that an update there changes nothing here; or a folder's whole path."""
    name, identity, _, _ = describe(backbone)
    return identity if identity.startswith(name.partition("@")[0]) else name


def _zones(sources: list[Source]) -> tuple[Zone, ...]:
    """With the size of the pictures, so that the model finds the same places at another."""
    if len({source.zones for source in sources}) == 1:
        return sources[0].zones
    warn("The videos differ in size, so the same pixels are other places in each. The model cannot scale its region.")
    return tuple(zone._replace(picture_px=None) for zone in sources[0].zones)


def usual_people(every: Iterable[Poses | None]) -> int:
    counts = np.concatenate([[1], *((poses.presence() > 0).sum(1) for poses in every if poses)])
    return max(1, int(np.quantile(counts, 1 - COMPANY_SHARE)))
