"""Everything that training can settle, and every fault it can find, before any video is watched."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError, Problems
from halfseen.core.lists import listed
from halfseen.core.region import Region
from halfseen.core.segments import SpanIndex, lengths, overlap
from halfseen.formats.labels import TableSource, read_labels
from halfseen.formats.model_card import Card
from halfseen.learn.signature import Signature
from halfseen.learn.stretches import Stretch, check_times, groups_of, held_out, labelled_stretches
from halfseen.methods import Method, method_named
from halfseen.perceive.identity import TIMELINE
from halfseen.perceive.inputs import FLAGS, Inputs, Source

STEPS_IN_A_SHORT_ACTION = 8
UNTUNED_THRESHOLD = 0.3
OVERLAP_SHARE = 0.25  # of the shorter action; less is a sloppy boundary


@dataclass(frozen=True)
class Plan:
    card: Card
    sources: dict[str, Source]
    stretches: list[Stretch]  # all that is labelled
    kept: list[Stretch]
    held: list[Stretch]


def plan(
    labels: TableSource,
    inputs: Inputs,
    method_name: str,
    streams: str | Sequence[str] | None,
    settings: Mapping[str, object],
    holdout: float,
    group: str | None,
    seed: int,
) -> Plan:
    method, problems = method_named(method_name), Problems()
    chosen_settings = method.settings(settings)
    if not 0 <= holdout < 1:
        raise InputError(f"the holdout is {holdout}; give a share from 0 up to 1, such as 0.2")
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed is {seed}; give a whole number from 0 to {2**32 - 1}")
    table = read_labels(labels, problems=problems)
    sources = inputs.sources(problems, table)
    check_times(table, sources, problems)
    groups = groups_of(table, group, problems)
    if not sources:
        problems.raise_any()
    streams = _streams(method_name, method, streams, sources, problems)
    signature = Signature.of(sources[0], set(streams))
    for source in sources:
        signature.check(source, f"{sources[0].given.name} has", problems)
    problems.raise_any()

    durations_s = {source.given.name: source.given.duration_s for source in sources}
    stretches = labelled_stretches(table, durations_s, whole=bool(method.published))
    kept, held = held_out(stretches, holdout, groups, np.random.default_rng(seed))
    actions, features = table.actions, sources[0].given.features
    features_rate_hz = (features.timeline if features else TIMELINE).rate_hz if "rgb" in streams else None
    card = Card(
        **asdict(signature),
        method=method_name,
        classes=sorted(actions.label.unique()),
        streams=list(streams),  # type: ignore[arg-type]
        rate_hz=(method.published and features_rate_hz) or _rate_hz(actions, sources[0], streams),
        features_rate_hz=features_rate_hz,
        longest_s=(actions.end - actions.start).max(),
        region=None if inputs.region is None else Region.parse(inputs.region),
        overlapping=_overlapping(actions),
        threshold=UNTUNED_THRESHOLD,
        settings=chosen_settings.model_dump(),
        seed=seed,
        held_out=sorted({stretch.video for stretch in held}),
    )
    return Plan(card, {source.given.name: source for source in sources}, stretches, kept, held)


def _streams(
    name: str, method: Method, wanted: str | Sequence[str] | None, sources: list[Source], problems: Problems
) -> tuple[str, ...]:
    """Unless the user chose, the method's best combination of the streams that were given."""
    if wanted is None:
        given = set.union(*(source.streams for source in sources))
        streams = next((option for option in method.streams if set(option) <= given), method.streams[0])
    else:
        words = {word.lower() for word in listed(wanted)}
        if not (streams := next((option for option in method.streams if set(option) == words), ())):
            options = " or ".join(",".join(option) for option in method.streams)
            raise InputError(f"{name} cannot use the streams {wanted!r}; it takes {options}")
    for source in sources:
        for stream in sorted(set(streams) - source.streams):
            problems.append(
                f"{source.given.name}: it has no {stream}; give its video or {FLAGS[stream]}, or change --streams"
            )
    return streams


def _rate_hz(actions: pd.DataFrame, source: Source, streams: Sequence[str]) -> float:
    """The fastest stream's rate, divided for as long as the briefest class still spans enough steps."""
    parts = {"rgb": source.given.features, "pose": source.given.poses}
    native_hz = max((part.timeline if (part := parts[stream]) else TIMELINE).rate_hz for stream in streams)
    short_s = (actions.end - actions.start).groupby(actions.label).quantile(0.1).min()
    return native_hz / max(1, math.floor(native_hz * short_s / STEPS_IN_A_SHORT_ACTION))


def _overlapping(actions: pd.DataFrame) -> list[tuple[str, str]]:
    """The pairs of classes that were labelled at the same time."""
    pairs = set()
    for _, rows in actions.drop_duplicates(["video", "start", "end", "label"]).groupby("video"):
        spans, labels = rows[["start", "end"]].to_numpy(), rows.label.to_numpy()
        index = SpanIndex(spans)
        for row, span in enumerate(spans):
            near = np.setdiff1d(index.near(*span), row)
            shared = overlap(span, spans[near]) > OVERLAP_SHARE * np.minimum(lengths(span), lengths(spans[near]))
            pairs |= {(labels[row], other) for other in labels[near[shared]] if labels[row] <= other}
    return sorted(pairs)
