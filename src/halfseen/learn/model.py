"""A trained model: finding actions with it, saving it and loading it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError, Problems
from halfseen.core.recording import Recording
from halfseen.core.skeleton import skeleton
from halfseen.core.timeline import Timeline
from halfseen.formats.labels import Labels, TableSource, read_names
from halfseen.formats.model_card import CARD, WEIGHTS, Card, check_replaceable, read_card
from halfseen.learn import people
from halfseen.learn.detect import detect, without_duplicates
from halfseen.learn.likeness import check_source, warn_if_unlike
from halfseen.learn.loop import device_named
from halfseen.learn.steps import Steps
from halfseen.learn.trust import Trust, trust_by_step
from halfseen.methods import method_named
from halfseen.nn.batch import Candidates
from halfseen.nn.detector import Detector, Shape
from halfseen.perceive import identity
from halfseen.perceive.inputs import Inputs, Place, Places, Source
from halfseen.perceive.recordings import recordings
from halfseen.progress import progress
from halfseen.scoring.calibration import calibrated


@dataclass(frozen=True)
class Model:
    card: Card
    network: Detector = field(repr=False)

    def predict(
        self,
        videos: Places = None,
        *,
        pose: Places = None,
        features: Places = None,
        features_rate: float | None = None,
        only: TableSource | None = None,
        all: bool = False,
        region: str | Sequence[float] | None = None,
    ) -> pd.DataFrame:
        """The actions a person would accept, in order of time, or with `all` every candidate, best first."""
        inputs = Inputs(videos, pose, features, features_rate, region)
        sources = self.sources(inputs, None if only is None else read_names(only))
        tables, seen = [], recordings(sources, self.card.streams)
        with progress("Finding actions", len(sources)) as advance:
            for recording in seen:
                warn_if_unlike(recording, self.card, self.network)
                tables.append(self.find(recording, all))
                advance(1)
        return pd.concat(tables, ignore_index=True)

    def trust(
        self,
        video: Place | None = None,
        *,
        pose: Place | None = None,
        features: Place | None = None,
        features_rate: float | None = None,
        region: str | Sequence[float] | None = None,
    ) -> Trust:
        """Pose confidence, gate and attention over one recording."""
        if "pose" not in self.card.streams:
            raise InputError("this model does not use pose, so it has no trust to show; train with --streams rgb,pose")
        sources = self.sources(Inputs(video, pose, features, features_rate, region))
        if len(sources) > 1:
            raise InputError(f"trust shows one recording, and these inputs hold {len(sources)}; name its files")
        (recording,) = recordings(sources, self.card.streams)
        steps = self._steps(recording)
        by_step = trust_by_step(self.network, steps, self.timeline.to_seconds(np.arange(len(steps))))
        return Trust(recording.name, by_step, self.find(recording))

    def save(self, folder: Place) -> None:
        check_replaceable(Path(folder))
        with written_whole(Path(folder)) as draft:
            draft.mkdir()
            (draft / CARD).write_text(self.card.model_dump_json(indent=2), encoding="utf-8")
            (draft / WEIGHTS).write_bytes(save(self.network.state_dict()))

    def with_card(self, **changes: object) -> "Model":
        return Model(self.card.model_copy(update=changes), self.network)

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.card.rate_hz)

    def sources(self, inputs: Inputs, only: Labels | None = None, problems: Problems | None = None) -> list[Source]:
        """The recordings in `inputs`, checked against what this model learned from."""
        problems, card = Problems() if problems is None else problems, self.card
        if inputs.region is None and (inputs.videos is not None or inputs.pose is not None):
            inputs = replace(inputs, region=card.region)
        sources = inputs.sources(problems, only)
        for source in sources:
            check_source(source, card, self.network, problems)
        problems.raise_any()
        if not sources:
            raise InputError("there is no recording to look at; name at least one")
        return sources

    def find(self, recording: Recording, all: bool = False) -> pd.DataFrame:
        steps = self._steps(recording)
        table = self.table(recording.name, self.candidates(steps), recording.duration_s)
        if not all:
            table = self.accepted_rows(table).sort_values(["start", "end"])
        earned = people.credit(self.network, steps, self._as_candidates(table))
        return table.assign(**people.visible_and_person(table[["start", "end"]].to_numpy(), recording.poses, earned))

    def candidates(self, steps: Steps) -> Candidates:
        found = detect(self.network, steps)
        return replace(found, scores=calibrated(found.scores, *self.card.calibration))

    def accepted_rows(self, ranked: pd.DataFrame) -> pd.DataFrame:
        """The candidates that reach the threshold and repeat no better one."""
        may_overlap = np.zeros((len(self.card.classes),) * 2, bool)
        for a, b in ([self.card.classes.index(label) for label in pair] for pair in self.card.overlapping):
            may_overlap[a, b] = may_overlap[b, a] = True
        ranked = ranked[ranked.score >= self.card.threshold]
        kept = np.zeros(len(ranked), bool)
        for rows in ranked.groupby("video").indices.values():
            kept[rows] = without_duplicates(self._as_candidates(ranked.iloc[rows]), may_overlap)
        return ranked[kept]

    def table(self, name: str, found: Candidates, duration_s: float = np.inf) -> pd.DataFrame:
        starts, ends = self.timeline.to_seconds(found.spans).round(3).clip(0, np.floor(duration_s * 1000) / 1000).T
        labels = np.array(self.card.classes)[found.classes]
        columns = {"video": name, "start": starts, "end": ends, "label": labels, "score": found.scores.round(8)}
        return pd.DataFrame(columns)[ends > starts]

    def _as_candidates(self, table: pd.DataFrame) -> Candidates:
        spans = self.timeline.to_steps(table[["start", "end"]].to_numpy())
        return Candidates(spans, pd.Index(self.card.classes).get_indexer(table.label), table.score.to_numpy())

    def _steps(self, recording: Recording) -> Steps:
        return Steps.of(recording, self.timeline, self.network.shape)


def build(card: Card) -> Detector:
    """The untrained network that a card describes."""
    method = method_named(card.method)
    shape = Shape(
        classes=len(card.classes),
        rgb_channels=card.rgb_channels,
        motion_channels=identity.CHANNELS - identity.LOOK_CHANNELS if card.extractor == identity.EXTRACTOR else 0,
        skeleton=skeleton(card.layout) if card.layout else None,
        coordinates=card.coordinates,
        people=card.people,
        longest_steps=Timeline(card.rate_hz).to_steps(card.longest_s),
    )
    return method.build(shape, method.settings(card.settings))


def load(folder: Place, *, device: str = "auto") -> Model:
    card = read_card(Path(folder))
    with torch.random.fork_rng([]):
        network = build(card)
    try:
        network.load_state_dict(load_file(Path(folder, WEIGHTS)))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise InputError(
            f"{Path(folder, WEIGHTS)}: missing, damaged or not this model's; restore it or train again"
        ) from error
    return Model(card, network.to(device_named(device)).eval())
