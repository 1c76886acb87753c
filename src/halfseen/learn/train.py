"""`train`: from labels and inputs to a model."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from halfseen.core.errors import InputError
from halfseen.core.recording import Recording
from halfseen.core.timeline import Timeline
from halfseen.formats.labels import TableSource
from halfseen.learn.examples import example_of, occluded_copies
from halfseen.learn.inherit import continuing, inherit
from halfseen.learn.loop import device_named
from halfseen.learn.model import Model, build, load
from halfseen.learn.plan import Plan, plan
from halfseen.learn.recipes import train_as_published, train_on_splices
from halfseen.learn.steps import Example, Steps, batch_of
from halfseen.learn.validation import Validation
from halfseen.methods import method_named
from halfseen.methods.halfseen import Halfseen
from halfseen.nn.detector import Detector
from halfseen.perceive.inputs import Inputs, Place, Places
from halfseen.perceive.recordings import recordings
from halfseen.progress import say

OBSERVED_STEPS = 20_000
COMPANY_SHARE = 0.2  # of steps with a second person, from which the network is told where others are


def train(
    labels: TableSource,
    videos: Places = None,
    *,
    pose: Places = None,
    features: Places = None,
    features_rate: float | None = None,
    region: str | Sequence[float] | None = None,
    method: str = "halfseen",
    streams: str | Sequence[str] | None = None,
    epochs: int | None = None,
    seed: int = 0,
    holdout: float = 0.2,
    group: str | None = None,
    settings: Mapping[str, object] | None = None,
    init: Place | Model | None = None,
    device: str = "auto",
) -> Model:
    """Learn the actions in `labels` from the recordings it names."""
    inputs = Inputs(videos, pose, features, features_rate, region)
    planned = plan(labels, inputs, method, streams, settings or {}, holdout, group, seed)
    return carry_out(planned, epochs, device, init if init is None or isinstance(init, Model) else load(init))


def carry_out(planned: Plan, epochs: int | None = None, device: str = "auto", init: Model | None = None) -> Model:
    card, hardware = planned.card, device_named(device)
    method = method_named(card.method)
    settings = method.settings(card.settings)
    if epochs is not None and epochs < 1:
        raise InputError(f"the number of epochs is {epochs}; give 1 or more")
    if init:
        card = continuing(card, init)
    elif settings.freeze:
        raise InputError("freeze keeps the weights of another model; name it with --init")
    _say_what_is_labelled(planned)

    clear = {recording.name: recording for recording in recordings([*planned.sources.values()], card.streams)}
    most_copies = getattr(settings, "occluded_copies", 0)
    copies = occluded_copies(planned.stretches, planned.sources, clear, card.streams, most_copies)
    if not init and card.layout:
        card = card.model_copy(update={"people": _usual_people([*clear.values()])})
    with torch.random.fork_rng([hardware] if hardware.type == "cuda" else []):
        torch.manual_seed(card.seed)
        rng, network, timeline = np.random.default_rng(card.seed), build(card), Timeline(card.rate_hz)
        takes = {
            name: [Steps.of(take, timeline, network.shape) for take in (recording, *copies.get(name, []))]
            for name, recording in clear.items()
        }
        everything, kept, held = (
            [example_of(stretch, takes[stretch.video], timeline, card.classes) for stretch in stretches]
            for stretches in (planned.stretches, planned.kept, planned.held)
        )
        _observe(network, kept)
        if init:
            inherit(network, card, init, settings.freeze)
        validation = Validation(card, held)
        network.to(hardware)
        if method.published:
            trainer = train_as_published(network, settings, method.published, epochs, kept, validation, rng)
        else:
            assert isinstance(network, Halfseen)
            trainer = train_on_splices(network, settings, epochs, kept, held, everything, validation, rng)

    model = validation.best() or Model(card, trainer.average)
    if not method.published:  # it went on learning after the check
        model = Model(model.card, trainer.average)
    if scores := model.card.held_out_scores:
        say(
            f"On held-out footage{', clear and occluded' if copies else ''}: mAP {scores['mean_mAP']:.1%}, "
            f"and event F1 {scores['event_f1']:.1%} at the chosen threshold of {model.card.threshold}."
        )
    return model.with_card(updates=trainer.done, parameters=sum(p.numel() for p in network.parameters()))


def _say_what_is_labelled(planned: Plan) -> None:
    stretches, actions = planned.stretches, sum(len(stretch.actions) for stretch in planned.stretches)
    say(
        f"Taking {sum(stretch.length_s for stretch in stretches):.0f} s of {len(planned.sources)} recording(s) as "
        f"labelled, with {actions} actions of {len(planned.card.classes)} class(es)."
    )
    for name, source in planned.sources.items():
        own = [stretch for stretch in stretches if stretch.video == name]
        if sum(stretch.length_s for stretch in own) < source.given.duration_s - 1e-3:
            parts = ", ".join(f"{stretch.start_s:.1f} to {stretch.end_s:.1f} s" for stretch in own)
            say(f"  {name}: {parts} of {source.given.duration_s:.1f} s. The rest is unknown, not background.")
    if planned.held:
        parts = ", ".join(f"{s.video} from {s.start_s:.1f} s" if s.start_s else s.video for s in planned.held)
        say(f"Holding out {parts}, to choose the threshold.")
    else:
        say(f"Nothing is held out, so scores are not calibrated and the threshold stays at {planned.card.threshold}.")


def _usual_people(clear: list[Recording]) -> int:
    counts = np.concatenate([recording.poses.confidence.any(2).sum(1) for recording in clear if recording.poses])
    return max(1, int(np.quantile(counts, 1 - COMPANY_SHARE)))


def _observe(network: Detector, examples: list[Example]) -> None:
    """Show the network runs of steps from all over the examples, but never more than fit in memory."""
    takes = [take for example in examples for take in example.takes]
    runs = [take[start : start + 64] for take in takes for start in range(0, len(take), 64)]
    network.observe(batch_of([[run] for run in runs[:: len(runs) * 64 // OBSERVED_STEPS + 1]], network.device))
