"""Training examples: each labelled part of each track on the network's clock, with occluded copies of its video."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from halfseen.core.recording import Recording, Track
from halfseen.core.segments import overlap
from halfseen.core.timeline import Timeline
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.inputs import Source
from halfseen.extraction.occluders import Occlusion
from halfseen.extraction.recordings import Needs, run_jobs
from halfseen.hardware import Hardware
from halfseen.inference.people import nearest
from halfseen.nn.batch import Actions
from halfseen.nn.steps import Example, Steps
from halfseen.training.splits import Part

OCCLUDED_S = 750  # in all. Much footage has its own variety, and need not be watched four times.
SHORTEST_S = 1.0  # of an example without an action

Copies = Mapping[int, Sequence[tuple[float, Recording]]]  # by seed: parts of one recording, and when each starts


def occluded_copies(
    parts: list[Part],
    sources: Mapping[str, Source],
    clear: Mapping[str, Recording],
    needs: Needs,
    most: int,
    hardware: Hardware,
) -> dict[str, Copies]:
    """For each recording, at `most` so many copies in which its labelled `parts`, or their starts, are occluded."""
    labelled_s = sum(part.length_s for part in parts)
    count = min(most, max(1, round(OCCLUDED_S / labelled_s)))
    share = min(1, OCCLUDED_S / labelled_s)
    jobs = []
    for part in parts:
        # Streams that the user brought would stay clear, and teach the network to trust them blindly.
        if sources[part.video].is_video_alone and (job := needs.job(sources[part.video])):
            steps = job.steps[TIMELINE.count(part.start_s) : TIMELINE.count(part.start_s + share * part.length_s)]
            job = replace(job, steps=steps, clear_poses=clear[part.video].poses)
            jobs += [replace(job, occlusion=Occlusion(seed)) for seed in range(count) if steps]
    copies: dict[str, dict[int, list[tuple[float, Recording]]]] = {}
    for job, copy in zip(jobs, run_jobs(jobs, needs, "Watching occluded copies", hardware), strict=True):
        assert job.occlusion
        own = copies.setdefault(copy.name, {}).setdefault(job.occlusion.seed, [])
        own.append((TIMELINE.to_seconds(job.steps.start), copy))
    return {**copies}


@dataclass(frozen=True)
class LabelledTrack:
    video: str
    track: Track
    spans_s: np.ndarray  # for which the track answers
    actions: pd.DataFrame
    takes: list[Steps]

    def examples(self, part: Part, timeline: Timeline, classes: list[str]) -> list[Example]:
        """Its share of one labelled `part` of the recording."""
        examples = []
        times_s = self.actions[["start", "end"]].to_numpy(float)
        for start_s, end_s in self.spans_s.clip(part.start_s, part.end_s):
            inside = overlap(times_s, np.array([start_s, end_s])) > 0
            if inside.any() or end_s - start_s >= SHORTEST_S:
                first = min(round(timeline.to_steps(start_s - self.track.start_s)), len(self.takes[0]) - 1)
                rows = slice(first, max(timeline.count(end_s - self.track.start_s), first + 1))
                spans = timeline.to_steps(times_s[inside] - self.track.start_s) - first
                labels = pd.Index(classes).get_indexer(self.actions.label[inside])
                examples.append(Example([take[rows] for take in self.takes], Actions(spans, labels)))
        return examples


def takes_of(track: Track, recording: Recording, copies: Copies, timeline: Timeline, needs: Needs) -> list[Steps]:
    """One `track` of the clear `recording`, and then the same in each of its `copies` that shows it."""
    clear = Steps.of(track, timeline, needs.specs)
    from_video = {name: spec for name, spec in needs.specs.items() if spec.modality in ("rgb", "pose")}
    takes = [clear]
    for parts in copies.values():
        take = clear
        for start_s, copy in parts:
            for other in _counterparts(track, recording, copy, start_s):
                first = round(timeline.to_steps(start_s + other.start_s - track.start_s))
                take = take.patched(first, Steps.of(other, timeline, from_video))
        if take is not clear:
            takes.append(take)
    return takes


def _counterparts(track: Track, recording: Recording, copy: Recording, start_s: float) -> list[Track]:
    """The tracks of a `copy`, which begins at `start_s`, that are the same as `track`. People go by their place."""
    if track is recording.scene:
        return [copy.scene]
    if recording.zones:
        return [zone for zone in copy.zones if zone.name == track.name]
    same = []
    for other in copy.accompanied:
        moved = replace(other, name="", start_s=other.start_s + start_s)
        closest = nearest(moved, recording.people, np.linspace(moved.start_s, moved.end_s, 20, endpoint=False))
        if np.mean([one is track for one in closest]) > 0.9:
            same.append(other)
    return same
