"""Training examples: each labelled stretch on the network's clock, with occluded copies where there is a video."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halfseen.core.recording import Recording
from halfseen.core.timeline import Timeline
from halfseen.hardware import Hardware
from halfseen.learn.detection.steps import Example, Steps
from halfseen.learn.detection.stretches import Stretch
from halfseen.nn.batch import Actions
from halfseen.perceive.film import Film
from halfseen.perceive.identity import TIMELINE
from halfseen.perceive.inputs import Source
from halfseen.perceive.occluders import Occlusion
from halfseen.perceive.recordings import look_at

OCCLUDED_S = 750  # in all. Much footage has its own variety, and need not be watched four times.


def occluded_copies(
    stretches: list[Stretch],
    sources: dict[str, Source],
    clear: dict[str, Recording],
    streams: Sequence[str],
    most: int,
    hardware: Hardware,
) -> dict[str, list[Recording]]:
    """Copies of each recording whose labelled stretches, or the first part of each, were filmed again, occluded."""
    labelled_s = sum(stretch.length_s for stretch in stretches)
    count, share = min(most, max(1, round(OCCLUDED_S / labelled_s))), min(1, OCCLUDED_S / labelled_s)
    jobs = []
    for stretch in stretches:
        source = sources[stretch.video]
        # Streams that the user brought would stay clear, and teach the network to trust them blindly.
        if source.is_video_alone and (film := Film.of(source, streams)):
            steps = film.steps[
                TIMELINE.count(stretch.start_s) : TIMELINE.count(stretch.start_s + share * stretch.length_s)
            ]
            film = replace(film, steps=steps, clear_poses=clear[stretch.video].poses)
            jobs += [(stretch.video, seed, replace(film, occlusion=Occlusion(seed))) for seed in range(count) if steps]
    copies: dict[str, list[Recording]] = {}
    seen = look_at([film for _, _, film in jobs], "Watching occluded copies", hardware)
    for (name, seed, film), (poses, features) in zip(jobs, seen, strict=True):
        recordings, clear_poses = copies.setdefault(name, [clear[name]] * count), film.clear_poses or poses
        recordings[seed] = recordings[seed].patched(film.steps.start, poses.as_layout(clear_poses.skeleton), features)
    return copies


def example_of(stretch: Stretch, takes: list[Steps], timeline: Timeline, classes: list[str]) -> Example:
    first = min(round(timeline.to_steps(stretch.start_s)), len(takes[0]) - 1)
    rows = slice(first, max(timeline.count(stretch.end_s), first + 1))
    spans = timeline.to_steps(stretch.actions[["start", "end"]].to_numpy(float)) - first
    labels = np.array([classes.index(label) for label in stretch.actions.label], int)
    return Example([take[rows] for take in takes], Actions(spans, labels))
