"""What every trained model does: take inputs like those it learned from, predict, and be saved."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, ClassVar, Generic, Self, TypeVar, Unpack

import pandas as pd
from safetensors.torch import save
from torch import nn

from halfseen.cluster import spread
from halfseen.core.errors import InputError, Problems, warn
from halfseen.core.recording import Recording
from halfseen.extraction.backbones import DEFAULT
from halfseen.extraction.inputs import InputOptions, Inputs, Source, remedy_for
from halfseen.extraction.recordings import Needs, recordings
from halfseen.extraction.streams.base import Options
from halfseen.formats.discovery import Place, Places
from halfseen.formats.labels import Labels, NameSource, read_names
from halfseen.formats.model_card import Card, model_output, write_model
from halfseen.formats.outputs import Output
from halfseen.hardware import Hardware
from halfseen.inference.signature import check_streams
from halfseen.progress import tracked

OwnCard = TypeVar("OwnCard", bound=Card)
Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Model(Generic[OwnCard, Network]):
    """A trained detector or classifier, as `train` and `load` give it.

    Args:
        card: What it learned from and how, such as its `classes` and `streams`.
        network: The PyTorch module.
    """

    card: OwnCard
    network: Network = field(repr=False)

    AT_ONCE: ClassVar[int] = 1  # recordings

    @classmethod
    def untrained(cls, card: OwnCard) -> Self:
        """Build a network with random weights.

        Args:
            card: What to build.

        Returns:
            The model.
        """
        raise NotImplementedError

    @property
    def device(self) -> str:
        return str(next(iter(self.network.state_dict().values())).device.type)

    @property
    def options(self) -> Options:
        """For the extractors."""
        made_by = [spec.made_by or "" for spec in self.card.inputs.values() if spec.kind == "embedding"]
        for_clips = any("-parts/" in name for name in made_by) if any(made_by) else self.card.task == "clips"
        return Options(self.card.backbone or DEFAULT, for_clips, self.card.tracking, self.card.focus)

    @property
    def needs(self) -> Needs:
        return Needs(self.card.inputs)

    def predict(
        self,
        videos: Places = None,
        *,
        only: NameSource | None = None,
        all: bool = False,
        threshold: float | None = None,
        ray: str | None = None,
        **inputs: Unpack[InputOptions],
    ) -> pd.DataFrame:
        """Find actions in recordings, or name clips.

        Args:
            videos: Videos, or folders of them. They may be left out if `inputs` has other streams.
            only: A table, or a list of names. Only the recordings that it names are searched.
            all: Give every candidate or class, the best first, and not only those that a person would accept.
            threshold: The least score of an action, in place of the model's own.
            ray: The address of a Ray cluster to spread the work over.
            inputs: Other streams and how to read them: see `InputOptions`. Zones default to the model's own.

        Returns:
            A row for each action, with video, start, end, label, score, visible and person; a recording without
            any has one `background` row. For clips: video, label and score.
        """
        if threshold is not None:
            return self.with_threshold(threshold).predict(videos, only=only, all=all, ray=ray, **inputs)
        given = self.inputs(Inputs(videos, **inputs))
        sources = self.sources(given, None if only is None else read_names(only, given.context))
        seen = tracked("Predicting", self.recordings(sources, ray), len(sources))
        found = self._on_cluster(seen, all, ray) if ray else self.results(seen, all)
        if given.zones:  # a report of these results must not show more
            found.attrs["zones"] = given.zones
        return found

    def _on_cluster(self, seen: Iterator[Recording], all: bool, ray: str) -> pd.DataFrame:
        portable = replace(self, network=copy.deepcopy(self.network).cpu())
        groups: Iterator[list[Recording]] = iter(lambda: [*islice(seen, self.AT_ONCE)], [])
        tables = dict(spread(ray, lambda group: portable.results(iter(group), all), groups))
        return self.joined([tables[number] for number in sorted(tables)])

    def results(self, seen: Iterator[Recording], all: bool = False) -> pd.DataFrame:
        """Predict on recordings whose streams are ready.

        Args:
            seen: The recordings, as `recordings` gives them.
            all: Give every candidate or class.

        Returns:
            The table that `predict` gives.
        """
        raise NotImplementedError

    def joined(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        """Put several tables of results together.

        Args:
            tables: The results, in order.

        Returns:
            One table.
        """
        return pd.concat(tables, ignore_index=True)

    def accepted_rows(self, ranked: pd.DataFrame) -> pd.DataFrame:
        """Thin out a ranking as plain `predict` does.

        Args:
            ranked: What `predict` gives with `all`.

        Returns:
            The rows that it keeps.
        """
        raise NotImplementedError

    def save(self, folder: Place | Output, *, overwrite: bool = False) -> None:
        """Write the model to a folder.

        Args:
            folder: Where to write it. `load` opens that.
            overwrite: Replace a folder that was not saved this way, or that was changed since.
        """
        output = folder if isinstance(folder, Output) else model_output(folder, overwrite=overwrite)
        weights = {name: tensor.contiguous().clone() for name, tensor in self.network.state_dict().items()}
        write_model(output, self.card, save(weights))

    def with_card(self, **changes: object) -> Self:
        """Change fields of the card, without checking them.

        Args:
            changes: The new values, by name.

        Returns:
            A copy that shares the network.
        """
        return replace(self, card=self.card.model_copy(update=changes))

    def with_threshold(self, threshold: float | None) -> Self:
        """Accept actions from another score up.

        Args:
            threshold: The least score, from 0 to 1. None keeps the model's own.

        Returns:
            A copy that shares the network.
        """
        if threshold is None:
            return self
        if "threshold" not in type(self.card).model_fields:
            raise InputError("a threshold is for timed actions, and this model gives every clip a class; leave it out")
        if not 0 <= threshold <= 1:
            raise InputError(f"the threshold is {threshold}; give a score from 0 to 1")
        return self.with_card(threshold=threshold)

    def inputs(self, inputs: Inputs) -> Inputs:
        """Fit a user's inputs to this model.

        Args:
            inputs: The places of the recordings, and how to read them.

        Returns:
            A copy with the model's zones, unless they have their own, and with sensors' channels in the model's order.
        """
        return replace(inputs, learned=self.card.inputs).with_usual_zones(self.card.zones)

    def sources(self, inputs: Inputs, only: Labels | None = None, problems: Problems | None = None) -> list[Source]:
        """Check recordings against what this model learned from, before any video is watched.

        Args:
            inputs: The places of the recordings, and how to read them.
            only: Labels. Only the recordings that they name are taken.
            problems: Faults that were found before, to be raised with any new ones.

        Returns:
            A source for each recording.
        """
        problems = Problems() if problems is None else problems
        sources = self.inputs(inputs).sources(problems, only, self.options)
        partial = []
        for source in sources:
            check_streams(self.card.inputs, source, "the model learned from", problems)
            name = source.given.name
            lacking = sorted(set(self.card.streams) - source.modalities)
            is_lost = "rgb" in lacking and getattr(self.network, "needs_rgb", False)
            if is_lost or len(lacking) == len(self.card.streams):
                problems.append(f"{name}: the model needs {' and '.join(lacking)}; {remedy_for(lacking)}")
            elif lacking:
                partial.append(f"{name} has no {lacking[0]}, so the model has less to go by; {remedy_for(lacking)}.")
        problems.raise_any()
        if not sources:
            raise InputError("there is no recording to look at; name at least one")
        if partial:
            warn(partial[0] + f" So it is with {len(partial) - 1} more." * (len(partial) > 1))
        return sources

    def recordings(self, sources: list[Source], ray: str | None = None) -> Iterator[Recording]:
        """Make the streams that this model needs, or read them from the cache.

        Args:
            sources: As `sources` gives them.
            ray: The address of a Ray cluster to spread the work over.

        Returns:
            The recordings, a few at a time.
        """
        return recordings(sources, self.needs, Hardware(self.device, ray))


AnyModel = Model[Any, Any]
