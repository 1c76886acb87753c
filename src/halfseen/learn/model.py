"""What every trained model does: take inputs like those it learned from, predict, and be saved."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import ClassVar, Generic, Self, TypeVar, Unpack

import pandas as pd
from safetensors.torch import save
from torch import nn

from halfseen.cluster import spread
from halfseen.core.errors import InputError, Problems, warn
from halfseen.core.recording import Recording
from halfseen.formats.finding import Place, Places
from halfseen.formats.labels import Labels, TableSource, read_names
from halfseen.formats.model_card import Card, model_output, write_model
from halfseen.formats.outputs import Output
from halfseen.hardware import Hardware
from halfseen.learn.signature import Signature
from halfseen.nn.detector import Shape
from halfseen.perceive import identity
from halfseen.perceive.inputs import FLAGS, InputOptions, Inputs, Source
from halfseen.perceive.recordings import recordings
from halfseen.progress import tracked

OwnCard = TypeVar("OwnCard", bound=Card)
Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Model(Generic[OwnCard, Network]):
    card: OwnCard
    network: Network = field(repr=False)

    AT_ONCE: ClassVar[int] = 1  # recordings

    @property
    def device(self) -> str:
        return str(next(iter(self.network.state_dict().values())).device.type)

    @property
    def extractor(self) -> identity.Extractor:
        return identity.EXTRACTORS.get(self.card.extractor or "", identity.extractor_for(self.card.task == "clips"))

    def predict(
        self,
        videos: Places = None,
        *,
        only: TableSource | None = None,
        all: bool = False,
        ray: str | None = None,
        **inputs: Unpack[InputOptions],
    ) -> pd.DataFrame:
        """What a person would accept: actions in order of time, or each clip's class. `all` gives every candidate."""
        given = self.inputs(Inputs(videos, **inputs))
        sources = self.sources(given, None if only is None else read_names(only, given.context))
        seen = tracked("Predicting", self.recordings(sources, ray), len(sources))
        if not ray:
            return self.results(seen, all)
        portable = replace(self, network=copy.deepcopy(self.network).cpu())
        groups: Iterator[list[Recording]] = iter(lambda: [*islice(seen, self.AT_ONCE)], [])
        tables = dict(spread(ray, lambda group: portable.results(iter(group), all), groups))
        return pd.concat([tables[number] for number in sorted(tables)], ignore_index=True)

    def results(self, seen: Iterator[Recording], all: bool = False) -> pd.DataFrame:
        raise NotImplementedError

    def accepted_rows(self, ranked: pd.DataFrame) -> pd.DataFrame:
        """What plain `predict` keeps of the rows that `all` gives."""
        raise NotImplementedError

    def save(self, folder: Place | Output, *, overwrite: bool = False) -> None:
        """Write the model to `folder`. `overwrite` replaces one that was not saved this way, or was changed since."""
        output = folder if isinstance(folder, Output) else model_output(folder, overwrite=overwrite)
        weights = {name: tensor.contiguous().clone() for name, tensor in self.network.state_dict().items()}
        write_model(output, self.card, save(weights))

    def with_card(self, **changes: object) -> Self:
        return replace(self, card=self.card.model_copy(update=changes))

    def inputs(self, inputs: Inputs) -> Inputs:
        """With the model's region, unless they have one."""
        usable = inputs.videos is not None or inputs.pose is not None
        return (
            replace(inputs, region=self.card.region)
            if self.card.region and inputs.region is None and usable
            else inputs
        )

    def sources(self, inputs: Inputs, only: Labels | None = None, problems: Problems | None = None) -> list[Source]:
        """The recordings in `inputs`, checked against what this model learned from."""
        problems, card = Problems() if problems is None else problems, self.card
        sources, partial = self.inputs(inputs).sources(problems, only, self.extractor), []
        signature = Signature(card.rgb_channels, card.extractor, card.skeleton, card.coordinates)
        for source in sources:
            signature.check(source, "the model learned from", problems)
            lacking = sorted(set(card.streams) - source.streams)
            remedy = (
                f"give {'' if 'depth' in lacking else 'the video, or '}{' and '.join(map(FLAGS.__getitem__, lacking))}"
            )
            if len(lacking) == len(card.streams) or ("rgb" in lacking and getattr(self.network, "needs_rgb", False)):
                problems.append(f"{source.given.name}: the model needs {' and '.join(lacking)}; {remedy}")
            elif lacking:
                partial.append(f"{source.given.name} has no {lacking[0]}, so the model has less to go by; {remedy}.")
        problems.raise_any()
        if not sources:
            raise InputError("there is no recording to look at; name at least one")
        if partial:
            warn(partial[0] + f" So it is with {len(partial) - 1} more." * (len(partial) > 1))
        return sources

    def recordings(self, sources: list[Source], ray: str | None = None) -> Iterator[Recording]:
        return recordings(sources, self.card.streams, self.card.skeleton, Hardware(self.device, ray))


def shape_of(card: Card) -> Shape:
    motion_channels = identity.GRID_CHANNELS if card.extractor in identity.EXTRACTORS else 0
    return Shape(
        len(card.classes),
        card.rgb_channels,
        card.skeleton,
        card.coordinates,
        card.people,
        motion_channels=motion_channels,
        depth="depth" in card.streams,
    )
