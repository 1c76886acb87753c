"""Planning and training a clip classifier."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from halfseen.core.errors import InputError, Problems, warn
from halfseen.extraction.recordings import Needs, recordings
from halfseen.formats.labels import check_one_label_each
from halfseen.formats.model_card import ClipCard
from halfseen.hardware import Hardware
from halfseen.inference.clips import ClipModel
from halfseen.inference.model import AnyModel
from halfseen.methods.classifiers import classifier_named
from halfseen.nn.classifier import MOST_PEOPLE, Clip, Labelled
from halfseen.nn.loop import TrainContext
from halfseen.progress import say, tracked
from halfseen.training.request import Request, TrainingSet, groups_of, usual_people
from halfseen.training.splits import held_out_clips
from halfseen.training.warm_start import continuing, inherit


def plan_clips(given: TrainingSet, request: Request, problems: Problems) -> "ClipPlan":
    """Settle all that needs no video. Raises every fault that it finds, with those already in `problems`."""
    method = classifier_named(request.method)
    labels = given.labels
    check_one_label_each(labels, problems)
    groups = groups_of(labels, request.group, problems)
    rows = labels.rows.drop_duplicates("video").sort_values("video")
    if rows.label.nunique() < 2:
        problems.append(f"{labels.source}: every clip is {rows.label.iloc[0]!r}; label clips of at least two classes")
    fields = request.card_fields(method, given, problems)
    share = request.holdout if method.holds_out else 0
    held_out = held_out_clips(rows, share, groups, np.random.default_rng(request.seed))
    return ClipPlan(ClipCard(**fields, held_out=held_out), given, request)


@dataclass(frozen=True)
class ClipPlan:
    card: ClipCard
    given: TrainingSet
    request: Request

    def fit(self, context: TrainContext, device: torch.device, init: AnyModel | None) -> AnyModel:
        card = continuing(self.card, init, ClipModel.untrained) if init else self.card
        sources = self.given.sources
        seen = recordings(sources, Needs(card.inputs), Hardware(device.type))
        seen = tracked("Reading the clips", seen, len(sources))
        clips = {recording.name: Clip.of(recording) for recording in seen}
        if blank := [name for name, clip in clips.items() if not clip.streams.keys() & card.inputs.keys()]:
            warn(f"Nothing can be seen in {len(blank)} clip(s), such as {blank[0]}, so they teach nothing.")
        rows = self.given.labels.of(clips.keys() - blank).rows.drop_duplicates("video").sort_values("video")
        if rows.label.nunique() < 2:
            raise InputError(f"{self.given.labels.source}: fewer than two classes have a clip with anything in it")
        everything = Labelled([clips[name] for name in rows.video], pd.Index(card.classes).get_indexer(rows.label))
        people = min(MOST_PEOPLE, usual_people(clip.poses for clip in everything.clips))
        model = ClipModel.untrained(card.model_copy(update={"people": init.card.people if init else people}))
        if init:
            inherit(model, init)
        is_held = rows.video.isin(card.held_out).to_numpy()
        say(f"Learning {len(card.classes)} classes from {len(rows)} clips, of which {is_held.sum()} are held out.")
        network = model.network.to(device)
        network.fit(everything[~is_held], everything[is_held], context)
        network.eval()
        if (top1 := network.held_out_top1(everything[is_held])) is None:
            return model
        say(f"On held-out clips: top-1 {top1:.1%}.")
        return model.with_card(held_out_scores={"top1": round(top1, 4)})
