"""A trained detector: finding actions with it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Self, Unpack

import numpy as np
import pandas as pd

from halfseen.core.errors import InputError
from halfseen.core.recording import Recording
from halfseen.core.timeline import Timeline
from halfseen.formats.finding import Place
from halfseen.formats.model_card import DetectionCard
from halfseen.learn.detection import people, timing
from halfseen.learn.detection.detect import detect, without_duplicates
from halfseen.learn.detection.likeness import warn_if_unlike
from halfseen.learn.detection.steps import Steps
from halfseen.learn.detection.trust import Trust, trust_by_step
from halfseen.learn.model import Model, shape_of
from halfseen.methods.detectors import detector_named
from halfseen.nn.batch import Candidates
from halfseen.nn.detector import Detector
from halfseen.nn.precision import has_bf16, with_bf16_matrices
from halfseen.perceive.inputs import InputOptions, Inputs
from halfseen.scoring.calibration import calibrated


class DetectionModel(Model[DetectionCard, Detector]):
    @classmethod
    def untrained(cls, card: DetectionCard) -> Self:
        method, shape = detector_named(card.method), shape_of(card)
        shape = replace(shape, longest_steps=Timeline(card.rate_hz).to_steps(card.longest_s))
        return cls(card, method.build(shape, method.settings_type.chosen(card.settings)))

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.card.rate_hz)

    def results(self, seen: Iterator[Recording], all: bool = False) -> pd.DataFrame:
        tables = []
        for recording in seen:
            warn_if_unlike(recording, self.card, self.network)
            tables.append(self.find(recording, all))
        return pd.concat(tables, ignore_index=True)

    def trust(self, video: Place | None = None, **inputs: Unpack[InputOptions]) -> Trust:
        """Pose confidence, gate and attention over one recording."""
        if "pose" not in self.card.streams:
            raise InputError("this model does not use pose, so it has no trust to show; train with --streams rgb,pose")
        sources = self.sources(Inputs(video, **inputs))
        if len(sources) > 1:
            raise InputError(f"trust shows one recording, and these inputs hold {len(sources)}; name its files")
        (recording,) = self.recordings(sources)
        return Trust(recording.name, self.trust_by_step(recording), self.find(recording))

    def trust_by_step(self, recording: Recording) -> pd.DataFrame:
        steps = self._steps(recording)
        return trust_by_step(self.network, steps, self.timeline.to_seconds(np.arange(len(steps))))

    def find(self, recording: Recording, all: bool = False, naming_people: bool = True) -> pd.DataFrame:
        steps = self._steps(recording)
        table = self.table(recording.name, self.candidates(steps), recording.duration_s)
        if not all:
            table = self.accepted_rows(table).sort_values(["start", "end"])
        found = self._as_candidates(table)
        earned = people.credit(self._searcher, steps, found) if naming_people else None
        return table.assign(**people.visible_and_person(self.timeline.to_seconds(found.spans), recording.poses, earned))

    def candidates(self, steps: Steps) -> Candidates:
        found = detect(self._searcher, steps)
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
        return timing.narrowed(pd.DataFrame(columns)[ends > starts], self.card.points)

    def _as_candidates(self, table: pd.DataFrame) -> Candidates:
        spans = self.timeline.to_steps(timing.widened(table, self.card.points)[["start", "end"]].to_numpy())
        return Candidates(spans, pd.Index(self.card.classes).get_indexer(table.label), table.score.to_numpy())

    @cached_property
    def _searcher(self) -> Detector:
        return with_bf16_matrices(self.network) if self.network.bf16 and has_bf16(self.network.device) else self.network

    def _steps(self, recording: Recording) -> Steps:
        return Steps.of(recording, self.timeline, self.network.shape)
