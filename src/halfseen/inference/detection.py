"""A trained detector: finding actions with it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Self, Unpack

import numpy as np
import pandas as pd

from halfseen.core.coverage import contains
from halfseen.core.errors import InputError
from halfseen.core.recording import POSE, Recording, Track
from halfseen.core.timeline import Timeline
from halfseen.extraction.inputs import InputOptions, Inputs
from halfseen.extraction.recordings import Needs
from halfseen.formats.annotations import results_table
from halfseen.formats.discovery import Place
from halfseen.formats.labels import BACKGROUND
from halfseen.formats.model_card import DetectionCard
from halfseen.inference import people, points
from halfseen.inference.credit import credited_slots
from halfseen.inference.decoding import detect, without_duplicates
from halfseen.inference.drift import explained_share, warn_if_unexplained, warn_if_unlike
from halfseen.inference.model import Model
from halfseen.inference.trust import Trust, trust_by_step
from halfseen.methods.detectors import detector_named
from halfseen.nn.batch import Candidates
from halfseen.nn.detector import Detector
from halfseen.nn.inputs import InputSpec
from halfseen.nn.precision import has_bf16, with_bf16_matrices
from halfseen.nn.steps import Steps
from halfseen.scoring.calibration import calibrated


class DetectionModel(Model[DetectionCard, Detector]):
    @classmethod
    def untrained(cls, card: DetectionCard) -> Self:
        method = detector_named(card.method, card.step_s)
        to_steps = Timeline(card.rate_hz).to_steps
        usual_steps = card.step_s and to_steps(card.step_s)
        spec = InputSpec(len(card.classes), card.inputs, card.people, to_steps(card.longest_s), usual_steps)
        return cls(card, method.build(spec, method.settings_type.chosen(card.settings)))

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.card.rate_hz)

    @property
    def needs(self) -> Needs:
        return Needs(self.card.inputs, scene=not self.card.per_person, people=self.card.per_person)

    def results(self, seen: Iterator[Recording], all: bool = False) -> pd.DataFrame:
        tables = []
        explained = {}
        for recording in seen:
            longest, _ = max(self._timelines(recording), key=lambda timeline: np.diff(timeline[1]).sum())
            warn_if_unlike(recording.name, longest, self.network)
            found = self.find(recording, all)
            accepted = self.accepted_rows(found) if all else found
            explained[recording.name] = explained_share(accepted, recording.duration_s)
            tables.append(results_table(found, {recording.name: recording.duration_s}))
        warn_if_unexplained(explained, self.card.explained)
        return self.joined(tables)

    def joined(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        found = pd.concat([table.astype({"person": "string"}) for table in tables], ignore_index=True)
        return found.assign(person=people.person_column(found.person))

    def trust(self, video: Place | None = None, **inputs: Unpack[InputOptions]) -> Trust:
        """Follow what a detector trusted over one recording.

        Args:
            video: The recording's video, if it has one.
            inputs: Its other files, and how to read them: see `InputOptions`.

        Returns:
            Pose confidence, gate and attention at each step in `steps`, and the actions in `found`. `plot_trust` draws
            it.
        """
        if POSE not in self.card.inputs:
            raise InputError("this model does not use pose, so it has no trust to show; train with --streams rgb,pose")
        sources = self.sources(Inputs(video, **inputs))
        if len(sources) > 1:
            raise InputError(f"trust shows one recording, and these inputs hold {len(sources)}; name its files")
        (recording,) = self.recordings(sources)
        return Trust(recording.name, self.trust_by_step(recording), self.find(recording))

    def trust_by_step(self, recording: Recording) -> pd.DataFrame:
        """The table of `Trust.steps`. Where several people are searched, it has their mean."""
        tracks = [(self._steps(track), track.start_s, spans_s) for track, spans_s in self._timelines(recording)]
        return trust_by_step(self.network, tracks, self.timeline, recording.duration_s)

    def find(self, recording: Recording, all: bool = False) -> pd.DataFrame:
        """The actions in one `recording`, in order of time; or with `all`, every candidate, the best first."""
        tables = [self._in_track(recording, track, spans_s, all) for track, spans_s in self._timelines(recording)]
        found = pd.concat(tables, ignore_index=True).sort_values("score", ascending=False, kind="stable")
        found = found.assign(person=people.person_column(found.person))
        return found if all else self.accepted_rows(found).sort_values(["start", "end"])

    def candidates(self, steps: Steps) -> Candidates:
        found = detect(self._searcher, steps)
        return replace(found, scores=calibrated(found.scores, *self.card.calibration))

    def accepted_rows(self, ranked: pd.DataFrame) -> pd.DataFrame:
        """The `ranked` candidates that reach the threshold and repeat no better one of the same person."""
        may_overlap = np.zeros((len(self.card.classes),) * 2, bool)
        for a, b in ([self.card.classes.index(label) for label in pair] for pair in self.card.overlapping):
            may_overlap[a, b] = may_overlap[b, a] = True
        ranked = ranked[(ranked.score >= self.card.threshold) & (ranked.label != BACKGROUND)]
        is_personal = "person" in ranked and (self.card.per_person or not pd.api.types.is_numeric_dtype(ranked.person))
        persons = ranked.person.astype("string").fillna("") if is_personal else np.zeros(len(ranked))
        kept = np.zeros(len(ranked), bool)
        for rows in ranked.groupby([ranked.video.to_numpy(), np.asarray(persons)]).indices.values():
            kept[rows] = without_duplicates(self._as_candidates(ranked.iloc[rows]), may_overlap)
        return ranked[kept]

    def table(self, name: str, found: Candidates, start_s: float = 0, end_s: float = np.inf) -> pd.DataFrame:
        """Rows for the recording of that `name`, from what was `found` in a track from `start_s` to `end_s`."""
        spans_s = (start_s + self.timeline.to_seconds(found.spans)).round(3)
        starts, ends = spans_s.clip(0, np.floor(end_s * 1000) / 1000).T
        labels = np.array(self.card.classes)[found.classes]
        columns = {"video": name, "start": starts, "end": ends, "label": labels, "score": found.scores.round(8)}
        return points.narrowed(pd.DataFrame(columns)[ends > starts], self.card.points)

    def _in_track(self, recording: Recording, track: Track, spans_s: np.ndarray, all: bool) -> pd.DataFrame:
        steps = self._steps(track)
        rows = self.table(recording.name, self.candidates(steps), track.start_s, track.end_s)
        rows = rows[contains(spans_s, rows[["start", "end"]].to_numpy().mean(1))]
        rows = rows if all else self.accepted_rows(rows)
        found = self._as_candidates(rows)
        times_s = self.timeline.to_seconds(found.spans)
        if track is not recording.scene:
            names = np.full(len(rows), track.name, object)
            if (together := rows.label.isin(self.card.together).to_numpy()).any():
                names[together] = people.with_partner(track, recording.zones or recording.people, times_s[together])
        elif self.card.credits and track.poses and POSE in steps.streams:
            slots = credited_slots(self._searcher, steps, found)
            names = np.where(slots < 0, "", slots.astype(str))
        else:
            is_whole = np.diff(spans_s).sum() == recording.duration_s  # so it answers for those in company too
            is_pooled = not self.card.per_person or (is_whole and bool(recording.accompanied))
            names = people.in_scene(times_s, recording.people, alone=is_pooled)
        visible = people.visible(times_s, track, by_people=self.card.tracking != "none")
        return rows.assign(visible=visible, person=names)

    def _timelines(self, recording: Recording) -> list[tuple[Track, np.ndarray]]:
        return people.timelines(recording, self.network, self.card.per_person)

    def _as_candidates(self, table: pd.DataFrame) -> Candidates:
        spans = self.timeline.to_steps(points.widened(table, self.card.points)[["start", "end"]].to_numpy(float))
        return Candidates(spans, pd.Index(self.card.classes).get_indexer(table.label), table.score.to_numpy())

    @cached_property
    def _searcher(self) -> Detector:
        return with_bf16_matrices(self.network) if self.network.bf16 and has_bf16(self.network.device) else self.network

    def _steps(self, track: Track) -> Steps:
        return Steps.of(track, self.timeline, self.card.inputs)
