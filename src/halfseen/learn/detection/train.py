"""Planning and training a detector."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from halfseen.core.errors import InputError, Problems
from halfseen.formats.model_card import DetectionCard
from halfseen.hardware import Hardware
from halfseen.learn.detection import timing
from halfseen.learn.detection.examples import example_of, occluded_copies
from halfseen.learn.detection.inherit import continuing, inherit
from halfseen.learn.detection.model import DetectionModel
from halfseen.learn.detection.recipes import train_as_published, train_on_splices
from halfseen.learn.detection.steps import Example, Steps, batch_of
from halfseen.learn.detection.stretches import Stretch, check_times, held_out, labelled_stretches
from halfseen.learn.detection.validation import Validation
from halfseen.learn.model import Model
from halfseen.learn.request import Lesson, Request, groups_of, usual_people
from halfseen.methods.detectors import detector_named
from halfseen.methods.halfseen import Halfseen
from halfseen.nn.detector import Detector
from halfseen.nn.loop import Course
from halfseen.perceive.recordings import recordings
from halfseen.progress import say

OBSERVED_STEPS = 20_000
UNTUNED_THRESHOLD = 0.3


def plan_detection(lesson: Lesson, request: Request, problems: Problems) -> "DetectionPlan":
    method, labels, sources = detector_named(request.method), lesson.labels, lesson.sources
    settings, streams = method.settings_type.chosen(request.settings), request.chosen_streams(method.streams, sources)
    if not any(source.streams == {"depth"} for source in sources):
        check_times(labels, sources, problems)
    groups = groups_of(labels, request.group, problems)
    fields = request.card_fields(labels, sources, streams, problems)

    points = timing.point_lengths_s(labels.actions)
    labels = replace(labels, rows=timing.widened(labels.rows, points))
    durations_s, actions = {source.given.name: source.given.duration_s for source in sources}, labels.actions
    stretches = labelled_stretches(labels, durations_s, whole=bool(method.published))
    kept, held = held_out(stretches, request.holdout, groups, np.random.default_rng(request.seed))
    card = DetectionCard(
        **fields,
        rate_hz=(method.published and fields["features_rate_hz"]) or timing.rate_hz(actions, sources[0], streams),
        longest_s=(actions.end - actions.start).max(),
        overlapping=timing.overlapping(actions),
        points=points,
        threshold=UNTUNED_THRESHOLD,
        settings=settings.model_dump(),
        held_out=sorted({stretch.video for stretch in held}),
    )
    return DetectionPlan(card, lesson, request, stretches, kept, held)


@dataclass(frozen=True)
class DetectionPlan:
    card: DetectionCard
    lesson: Lesson
    request: Request
    stretches: list[Stretch]  # all that is labelled
    kept: list[Stretch]
    held: list[Stretch]

    def teach(self, course: Course, device: torch.device, init: Model[Any, Any] | None) -> Model[Any, Any]:
        card, sources = self.card, {source.given.name: source for source in self.lesson.sources}
        method = detector_named(card.method)
        settings = method.settings_type.chosen(card.settings)
        if init:
            card = continuing(card, init)
        elif settings.freeze:
            raise InputError("freeze keeps the weights of another model; name it with --init")
        self._say_what_is_labelled()

        hardware = Hardware(device.type)
        clear = {one.name: one for one in recordings(self.lesson.sources, card.streams, card.skeleton, hardware)}
        if len(clear) < len(sources):  # a video that seemed sound could not be decoded
            lesson = Lesson(self.lesson.labels.of(clear), [sources[name] for name in clear])
            return plan_detection(lesson, self.request, Problems()).teach(course, device, init)
        most = getattr(settings, "occluded_copies", 0)
        copies = occluded_copies(self.stretches, sources, clear, card.streams, most, hardware)
        if not init and card.layout:
            card = card.model_copy(update={"people": usual_people(one.poses for one in clear.values())})
        untrained = DetectionModel.untrained(card)
        network, timeline = untrained.network, untrained.timeline
        takes = {
            name: [Steps.of(take, timeline, network.shape) for take in (recording, *copies.get(name, []))]
            for name, recording in clear.items()
        }
        everything, kept, held = (
            [example_of(stretch, takes[stretch.video], timeline, card.classes) for stretch in stretches]
            for stretches in (self.stretches, self.kept, self.held)
        )
        _observe(network, kept)
        if init:
            inherit(network, card, init, settings.freeze)
        network.to(device)
        validation = Validation(untrained, held)
        course.checkpoint.keep(validation)
        if method.published:
            trainer = train_as_published(network, settings, method.published, kept, validation, course)
        else:
            assert isinstance(network, Halfseen)
            trainer = train_on_splices(network, settings, kept, held, everything, validation, course)

        model = validation.best or DetectionModel(card, trainer.average)
        if not method.published:  # it went on learning after the check
            model = DetectionModel(model.card, trainer.average)
        if scores := model.card.held_out_scores:
            say(
                f"On held-out footage{', clear and occluded' if copies else ''}: mAP {scores['mean_mAP']:.1%}, "
                f"and event F1 {scores['event_f1']:.1%} at the chosen threshold of {model.card.threshold}."
            )
        return model.with_card(updates=trainer.done)

    def _say_what_is_labelled(self) -> None:
        stretches, sources = self.stretches, self.lesson.sources
        say(
            f"Taking {sum(stretch.length_s for stretch in stretches):.0f} s of {len(sources)} recording(s) as "
            f"labelled, with {len(self.lesson.labels.actions)} actions of {len(self.card.classes)} class(es)."
        )
        for given in (source.given for source in sources):
            own = [stretch for stretch in stretches if stretch.video == given.name]
            if sum(stretch.length_s for stretch in own) < given.duration_s - 1e-3:
                parts = ", ".join(f"{stretch.start_s:.1f} to {stretch.end_s:.1f} s" for stretch in own)
                say(f"  {given.name}: {parts} of {given.duration_s:.1f} s. The rest is unknown, not background.")
        if self.held:
            parts = ", ".join(f"{s.video} from {s.start_s:.1f} s" if s.start_s else s.video for s in self.held)
            say(f"Holding out {parts}, to choose the threshold.")
        else:
            say(f"Nothing is held out, so scores are not calibrated and the threshold stays at {self.card.threshold}.")


def _observe(network: Detector, examples: list[Example]) -> None:
    """Show the network runs of steps from all over the examples, but never more than fit in memory."""
    takes = [take for example in examples for take in example.takes]
    runs = [take[start : start + 64] for take in takes for start in range(0, len(take), 64)]
    network.observe(batch_of([[run] for run in runs[:: len(runs) * 64 // OBSERVED_STEPS + 1]], network.device))
