"""Planning and training a clip classifier."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from halfseen.core.errors import InputError, Problems, warn
from halfseen.core.lists import listed
from halfseen.formats.labels import check_one_label_each
from halfseen.formats.model_card import ClipCard
from halfseen.hardware import Hardware
from halfseen.learn.clips.model import ClipModel
from halfseen.learn.model import Model
from halfseen.learn.request import Lesson, Request, groups_of, held_out_groups, usual_people
from halfseen.methods.classifiers import classifier_named
from halfseen.nn.classifier import MOST_PEOPLE, Clip, Labelled
from halfseen.nn.loop import Course
from halfseen.perceive.recordings import recordings
from halfseen.progress import say, tracked


def plan_clips(lesson: Lesson, request: Request, problems: Problems) -> "ClipPlan":
    method, labels = classifier_named(request.method), lesson.labels
    if (names := listed(request.streams or [])) and set(names) <= set(method.skeleton_streams):
        request = replace(request, streams="pose", settings={**request.settings, "skeleton_streams": ",".join(names)})
    settings, streams = (
        method.settings_type.chosen(request.settings),
        request.chosen_streams(method.streams, lesson.sources),
    )
    check_one_label_each(labels, problems)
    groups, rows = groups_of(labels, request.group, problems), labels.rows.drop_duplicates("video").sort_values("video")
    if rows.label.nunique() < 2:
        problems.append(f"{labels.source}: every clip is {rows.label.iloc[0]!r}; label clips of at least two classes")
    fields = request.card_fields(labels, lesson.sources, streams, problems)
    held = _held_out(rows, request.holdout * method.holds_out, groups, np.random.default_rng(request.seed))
    return ClipPlan(ClipCard(**fields, settings=settings.model_dump(), held_out=held), lesson, request)


def _held_out(rows: pd.DataFrame, share: float, groups: dict[str, str] | None, rng: np.random.Generator) -> list[str]:
    """Whole groups, or else that share of each class."""
    if groups and share:
        return sorted(rows.video[rows.video.map(groups).isin(held_out_groups(rows, share, groups, rng))])
    by_class = (rng.permutation(own.video.to_numpy()) for _, own in rows.groupby("label"))
    return sorted(name for names in by_class for name in names[: min(round(share * len(names)), len(names) - 1)])


@dataclass(frozen=True)
class ClipPlan:
    card: ClipCard
    lesson: Lesson
    request: Request

    def teach(self, course: Course, device: torch.device, init: Model[Any, Any] | None) -> Model[Any, Any]:
        card, sources = self.card, self.lesson.sources
        seen = recordings(sources, card.streams, card.skeleton, Hardware(device.type))
        seen = tracked("Reading the clips", seen, len(sources))
        clips = {recording.name: Clip.of(recording) for recording in seen}
        if blank := [name for name, clip in clips.items() if not clip.streams & set(card.streams)]:
            warn(f"Nothing can be seen in {len(blank)} clip(s), such as {blank[0]}, so they teach nothing.")
        rows = self.lesson.labels.of(clips.keys() - blank).rows.drop_duplicates("video").sort_values("video")
        if rows.label.nunique() < 2:
            raise InputError(f"{self.lesson.labels.source}: fewer than two classes have a clip with anything in it")
        everything = Labelled([clips[name] for name in rows.video], pd.Index(card.classes).get_indexer(rows.label))
        people = min(MOST_PEOPLE, usual_people(clip.poses for clip in everything.clips))
        model = ClipModel.untrained(card.model_copy(update={"people": init.card.people if init else people}))
        if init:
            _inherit(model, init)
        is_held = rows.video.isin(card.held_out).to_numpy()
        say(f"Learning {len(card.classes)} classes from {len(rows)} clips, of which {is_held.sum()} are held out.")
        network = model.network.to(device)
        network.fit(everything[~is_held], everything[is_held], course)
        network.eval()
        if (top1 := network.held_out_top1(everything[is_held])) is None:
            return model
        say(f"On held-out clips: top-1 {top1:.1%}.")
        return model.with_card(held_out_scores={"top1": round(top1, 4)})


def _inherit(model: ClipModel, init: Model[Any, Any]) -> None:
    """Take over every learned weight that has the same place and shape."""
    own, card = dict(model.network.named_parameters()), model.card
    weights = {name: p for name, p in init.network.named_parameters() if name in own and own[name].shape == p.shape}
    if (init.card.task, init.card.method, init.card.skeleton) != (card.task, card.method, card.skeleton) or not weights:
        raise InputError(
            f"the weights of that {init.card.method} model do not fit; start from the same method and poses"
        )
    model.network.load_state_dict(weights, strict=False)
