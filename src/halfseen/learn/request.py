"""What a user asks of training, and the checks that both tasks make of it before any video is watched."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from halfseen.core import limits
from halfseen.core.errors import InputError, Problems
from halfseen.core.lists import listed
from halfseen.core.recording import Poses
from halfseen.core.region import Region
from halfseen.formats.labels import Labels
from halfseen.formats.model_card import Card
from halfseen.learn.signature import Signature
from halfseen.perceive.cache import content_digest, path_for
from halfseen.perceive.identity import TIMELINE
from halfseen.perceive.inputs import FLAGS, Source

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

    def __post_init__(self) -> None:
        if not 0 <= self.holdout < 1:
            raise InputError(f"the holdout is {self.holdout}; give a share from 0 up to 1, such as 0.2")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"the seed is {self.seed}; give a whole number from 0 to {2**32 - 1}")
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"the number of epochs is {self.epochs}; give 1 or more")

    def chosen_streams(self, options: Sequence[tuple[str, ...]], sources: Collection[Source]) -> tuple[str, ...]:
        """Unless the user chose, the first of the method's `options` for which streams were given."""
        if self.streams is None:
            given = set.union(*(source.streams for source in sources))
            return next((option for option in options if set(option) <= given), options[0])
        words = {word.lower() for word in listed(self.streams)}
        if not (streams := next((option for option in options if set(option) == words), ())):
            choices = " or ".join(",".join(option) for option in options)
            raise InputError(f"{self.method} cannot use the streams {self.streams!r}; it takes {choices}")
        return streams

    def card_fields(
        self, labels: Labels, sources: list[Source], streams: Sequence[str], problems: Problems
    ) -> dict[str, Any]:
        """Raises whatever is in `problems` by then."""
        signature, first = Signature.of(sources[0], set(streams)), sources[0]
        for source in sources:
            signature.check(source, f"{first.given.name} has", problems)
            for stream in sorted(set(streams) - source.streams):
                remedy = f"{'' if stream == 'depth' else 'its video or '}{FLAGS[stream]}"
                problems.append(f"{source.given.name}: it has no {stream}; give {remedy}, or change --streams")
        problems.raise_any()
        classes = sorted(labels.actions.label.unique())
        limits.CLASSES.check(len(classes), labels.source)
        features, region = first.given.features, first.region
        return {
            **signature.card_fields(),
            **{"method": self.method, "classes": classes, "streams": list(streams), "seed": self.seed},
            "features_rate_hz": (features.timeline if features else TIMELINE).rate_hz if "rgb" in streams else None,
            "region": region and Region.parse(region),
        }


@dataclass(frozen=True)
class Lesson:
    """Labels with their recordings, less any that are damaged."""

    labels: Labels
    sources: list[Source]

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


def held_out_groups(
    actions: pd.DataFrame, share: float, groups: Mapping[str, str], rng: np.random.Generator
) -> list[str]:
    """That share of the groups, but none that would take the last of a class."""
    counts = pd.crosstab(actions.video.map(groups).to_numpy(), actions.label.to_numpy())
    chosen: list[str] = []
    left = counts.sum().to_numpy()
    for row in rng.permutation(len(counts)):
        if len(chosen) < max(1, round(share * len(counts))) and (after := left - counts.to_numpy()[row]).all():
            chosen, left = [*chosen, counts.index[row]], after
    return chosen


def usual_people(every: Iterable[Poses | None]) -> int:
    counts = np.concatenate([[1], *((poses.presence() > 0).sum(1) for poses in every if poses)])
    return max(1, int(np.quantile(counts, 1 - COMPANY_SHARE)))
