"""Planning and training a detector."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from halfseen.core.errors import InputError, Problems, warn
from halfseen.core.recording import POSE, Recording, Track
from halfseen.extraction.recordings import Needs, recordings
from halfseen.extraction.streams.base import Options
from halfseen.formats.annotations import Annotations, annotations_of
from halfseen.formats.labels import BACKGROUND, Labels
from halfseen.formats.model_card import DetectionCard
from halfseen.hardware import Hardware
from halfseen.inference import points
from halfseen.inference.detection import DetectionModel
from halfseen.inference.drift import explained_share
from halfseen.inference.model import AnyModel
from halfseen.inference.people import timelines
from halfseen.methods.detectors import detector_named
from halfseen.nn.detector import Dataset, Detector
from halfseen.nn.loop import TrainContext
from halfseen.nn.steps import Example, batch_of
from halfseen.progress import say
from halfseen.training import timing
from halfseen.training.advice import advise
from halfseen.training.attribution import names_in, owners_of
from halfseen.training.calibration import Calibrator
from halfseen.training.company import company_in
from halfseen.training.examples import LabelledTrack, occluded_copies, takes_of
from halfseen.training.request import Request, TrainingSet, groups_of, usual_people
from halfseen.training.splits import Part, parts_of, split_parts
from halfseen.training.survey import is_peopled, without_people
from halfseen.training.warm_start import continuing, inherit

OBSERVED_STEPS = 20_000
UNTUNED_THRESHOLD = 0.3


def plan_detection(given: TrainingSet, request: Request, problems: Problems) -> "DetectionPlan":
    """Settle all that needs no video. Raises every fault that it finds, with those already in `problems`."""
    method = detector_named(request.method)
    check_lengths(given.labels, problems)
    groups = groups_of(given.labels, request.group, problems)
    fields = request.card_fields(method, given, problems)
    durations_s = {source.given.name: source.given.duration_s for source in given.sources}
    annotations = annotations_of(given.labels, durations_s, request.labelled)
    lengths_s = timing.point_lengths_s(annotations.events)
    actions = points.widened(annotations.events, lengths_s)
    annotations = replace(annotations, events=actions.sort_values(["video", "start", "end", "label"]))
    step_s = timing.step_s(annotations) if method.for_steps and not lengths_s else None
    if step_s:
        method = detector_named(request.method, step_s)
        fields = request.card_fields(method, given, problems)
    rng = np.random.default_rng(request.seed)
    train, validation = split_parts(parts_of(annotations), request.holdout, groups, rng, are_steps=bool(step_s))
    card = DetectionCard(
        **fields,
        rate_hz=method.rate_hz(fields["inputs"]) or timing.rate_hz(actions, fields["inputs"], step_s),
        longest_s=(actions.end - actions.start).max(),
        points=lengths_s,
        step_s=step_s,
        threshold=0 if step_s else UNTUNED_THRESHOLD,
        held_out=sorted({part.video for part in validation}),
        explained=explained_share(actions, annotations.covered_s, lengths_s),
    )
    return DetectionPlan(card, given, request, annotations, train, validation)


def check_lengths(labels: Labels, problems: Problems) -> None:
    """Add to `problems` each row without a length, unless all of its class are point events."""
    rows = labels.rows
    has_length = (rows.end > rows.start).groupby(rows.label).transform("any")
    for row in rows[(rows.end == rows.start) & (has_length | (rows.label == BACKGROUND))].itertuples():
        problems.append(
            f"{labels.place(row.Index)} ({row.video}): it starts and ends at {row.end:g} s, but {row.label!r} is not "
            "always a point event; give it a length"
        )
    if labels.actions.empty:
        problems.append(f"{labels.source}: no action is labelled; add at least one")


@dataclass(frozen=True)
class DetectionPlan:
    card: DetectionCard
    given: TrainingSet
    request: Request
    annotations: Annotations  # with point events widened
    train: list[Part]
    validation: list[Part]

    def fit(self, context: TrainContext, device: torch.device, init: AnyModel | None) -> AnyModel:
        if init and isinstance(init.card, DetectionCard) and bool(init.card.step_s) != bool(self.card.step_s):
            return self._like(init.card).fit(context, device, init)
        method = detector_named(self.card.method, self.card.step_s)
        settings = method.settings_type.chosen(self.card.settings)
        if settings.freeze and not init:
            raise InputError("freeze keeps the weights of another model; name it with --init")
        hardware = Hardware(device.type)
        if options := self._options_without_people(init, hardware):
            return self._without_people(options).fit(context, device, init)
        card = continuing(self.card, init, DetectionModel.untrained) if init else self.card
        self._say_what_is_labelled()
        clear = {one.name: one for one in recordings(self.given.sources, Needs(card.inputs, people=True), hardware)}
        if len(clear) < len(self.given.sources):  # a video that seemed sound could not be decoded
            return plan_detection(self.given.of(clear), self.request, Problems()).fit(context, device, init)

        model = self._untrained(card, clear, is_sized=init is not None)
        tracks = self._labelled_tracks(model, clear, settings.occluded_copies, hardware)
        model = model.with_card(overlapping=timing.overlapping([track.actions for track in tracks]))
        train, validation, everything = (
            _examples(model, tracks, parts) for parts in (self.train, self.validation, parts_of(self.annotations))
        )
        _observe(model.network, train)
        if init:
            inherit(model, init, settings.freeze)
        model.network.to(device)
        calibrator = Calibrator(model, validation)
        context.checkpoint.keep(calibrator)
        network, updates = method.fit(
            model.network, settings, Dataset(train, validation, everything, calibrator), context
        )
        model = DetectionModel(calibrator.card, network).with_card(updates=updates)
        _say_how_good(model.card, is_occluded=any(len(example.takes) > 1 for example in validation))
        advise(calibrator, validation, self.annotations.events)
        return model

    def _like(self, init: DetectionCard) -> "DetectionPlan":
        """A detector of any actions can go on to learn steps, but not the other way round."""
        if init.step_s:
            raise InputError(
                "--init names a model of steps, which gives each moment one class, and these labels have gaps or "
                "overlaps, or are for another method; leave --init out"
            )
        settings = detector_named(self.card.method).settings_type.chosen(self.request.settings).model_dump()
        changes = {"step_s": None, "threshold": UNTUNED_THRESHOLD, "settings": settings}
        return replace(self, card=self.card.model_copy(update=changes))

    def _options_without_people(self, init: AnyModel | None, hardware: Hardware) -> Options | None:
        """If the videos show nobody, and neither the user nor the method insists on poses."""
        sources = self.given.sources
        can_do_without = "rgb" in self.card.streams and (POSE not in self.card.inputs or self._may_drop_poses())
        if self.card.tracking == "none" or not can_do_without or not all(one.is_video_alone for one in sources):
            return None
        if init:
            return init.options if init.card.tracking == "none" else None
        return None if is_peopled(sources, parts_of(self.annotations), hardware) else without_people(sources, hardware)

    def _may_drop_poses(self) -> bool:
        return self.request.streams is None and not detector_named(self.card.method).modalities

    def _without_people(self, options: Options) -> "DetectionPlan":
        say("No whole person is in the labelled footage, so the model goes by the picture alone.")
        sources = [replace(source, options=options) for source in self.given.sources]
        request = replace(self.request, streams=[modality for modality in self.card.streams if modality != POSE])
        return plan_detection(replace(self.given, sources=sources), request, Problems())

    def _untrained(self, card: DetectionCard, clear: Mapping[str, Recording], is_sized: bool) -> DetectionModel:
        """With what the people in the footage decide."""
        per_person, together = company_in(self.annotations.events, clear)
        changes = {"per_person": per_person, "together": list(together)}
        if not is_sized and card.skeleton:
            own = (one.zones or (per_person and one.accompanied) or [one.scene] for one in clear.values())
            changes["people"] = usual_people(track.poses for tracks in own for track in tracks)
        if not per_person:
            say("People act together here, so actions belong to the scene. A person column would give each their own.")
        elif together:
            say(f"Taking {', '.join(together)} as done by two people together.")
        return DetectionModel.untrained(card.model_copy(update=changes))

    def _labelled_tracks(
        self, model: DetectionModel, clear: Mapping[str, Recording], most_copies: int, hardware: Hardware
    ) -> list[LabelledTrack]:
        searched = {name: timelines(one, model.network, model.card.per_person) for name, one in clear.items()}
        pooled = {name for name, own in searched.items() if all(track is clear[name].scene for track, _ in own)}
        clear = {name: replace(one, accompanied=()) if name in pooled else one for name, one in clear.items()}
        actions = self.annotations.events
        actions = actions.assign(owners=owners_of(actions, clear, model.card.together), names=names_in(actions))
        sources = {source.given.name: source for source in self.given.sources}
        needs = Needs(model.card.inputs, people=len(pooled) < len(clear))
        copies = occluded_copies(parts_of(self.annotations), sources, clear, needs, most_copies, hardware)
        labelled = []
        for name, recording in clear.items():
            rows = actions[actions.video == name]
            if name in pooled and model.card.per_person and len({*rows.names} - {()}) > 1:
                warn(f"The labels of {name} name several people, but only one is found at a time. --zone may help.")
            for track, spans_s in searched[name]:
                own = _actions_of(track, recording, rows)
                if _was_labelled(track, recording, rows):
                    takes = takes_of(track, recording, copies.get(name, {}), model.timeline, needs)
                    labelled.append(LabelledTrack(name, track, spans_s, own, takes))
        return labelled

    def _say_what_is_labelled(self) -> None:
        say(self.annotations.summary())
        if self.card.step_s:
            say("One step follows another here, so each moment gets one step, or none if it is like none of them.")
        if self.validation:
            parts = (f"{one.video} from {one.start_s:.1f} s" if one.start_s else one.video for one in self.validation)
            purpose = "calibrate scores" if self.card.step_s else "choose the threshold"
            say(f"Holding out {', '.join(parts)}, to {purpose}.")
        else:
            say(f"Nothing is held out, so scores are not calibrated and the threshold stays at {self.card.threshold}.")


def _actions_of(track: Track, recording: Recording, rows: pd.DataFrame) -> pd.DataFrame:
    is_own = [any(one is track for one in owners or [recording.scene]) for owners in rows.owners]
    return rows[np.array(is_own, bool)].drop_duplicates(["start", "end", "label"])


def _was_labelled(track: Track, recording: Recording, rows: pd.DataFrame) -> bool:
    """Labels that name people say nothing of anybody else."""
    if track is recording.scene or rows.empty or not rows.names.map(bool).any():
        return True
    return any(one.name == track.name for owners in rows.owners for one in owners)


def _examples(model: DetectionModel, tracks: list[LabelledTrack], parts: list[Part]) -> list[Example]:
    by_video: dict[str, list[LabelledTrack]] = {}
    for track in tracks:
        by_video.setdefault(track.video, []).append(track)
    pairs = ((part, track) for part in parts for track in by_video.get(part.video, []))
    return [example for part, track in pairs for example in track.examples(part, model.timeline, model.card.classes)]


def _observe(network: Detector, examples: list[Example]) -> None:
    """Show the network runs of steps from all over the examples, but never more than fit in memory."""
    takes = [take for example in examples for take in example.takes]
    runs = [take[start : start + 64] for take in takes for start in range(0, len(take), 64)]
    network.observe(batch_of([[run] for run in runs[:: len(runs) * 64 // OBSERVED_STEPS + 1]], network.device))


def _say_how_good(card: DetectionCard, is_occluded: bool) -> None:
    scores = card.held_out_scores
    if scores and card.step_s:
        say(f"On held-out footage: frame accuracy {scores['frame_accuracy']:.1%}, and edit score {scores['edit']:.1%}.")
    elif scores:
        say(
            f"On held-out footage{', clear and occluded' if is_occluded else ''}: mAP {scores['mean_mAP']:.1%}, "
            f"and event F1 {scores['event_f1']:.1%} at the chosen threshold of {card.threshold}."
        )
