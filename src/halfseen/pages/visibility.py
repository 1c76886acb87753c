"""When a report says that it could not see. That goes by the people or, in a scene without any, by the picture."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from halfseen.core.coverage import contains
from halfseen.core.segments import merged
from halfseen.core.streams import PEOPLED_SHARE, SEEN_CONFIDENCE
from halfseen.core.timeline import Timeline
from halfseen.extraction.inputs import Source
from halfseen.extraction.recordings import Needs, recordings
from halfseen.scoring.detection import with_points_widened


def has_no_people(confidence: Mapping[str, np.ndarray], actions: pd.DataFrame, timeline: Timeline) -> bool:
    """Whether the `actions` go on with hardly anybody seen, by each recording's pose `confidence` on `timeline`."""
    seen = []
    for name, rows in with_points_widened(actions).groupby("video"):
        own = confidence.get(str(name), np.zeros(0))
        busy = contains(merged(rows[["start", "end"]].to_numpy(float)), timeline.to_seconds(np.arange(len(own))))
        seen.append(own[busy] >= SEEN_CONFIDENCE)
    return any(map(len, seen)) and np.concatenate(seen).mean() < PEOPLED_SHARE


def untracked(sources: list[Source]) -> list[Source]:
    """Those of the `sources` that are only a video, set up to run no tracker."""
    return [replace(one, options=one.options._replace(tracking="none")) for one in sources if one.is_video_alone]


def picture_seen(sources: list[Source], timeline: Timeline) -> Iterator[tuple[str, np.ndarray]]:
    """For each of the `sources`, by name: 1 at each step of `timeline` at which the picture is not blank."""
    specs = {name: spec for one in sources[:1] for name, spec in one.made_specs.items() if spec.kind == "grid"}
    for recording in recordings(sources, Needs(specs)):
        streams = [track.streams[name] for track in recording.tracks(per_person=False) for name in specs]
        seen = np.any([stream.confidence for stream in streams if stream.confidence is not None], 0).astype(np.float32)
        yield recording.name, timeline.pool(seen, streams[0].timeline, timeline.count(recording.duration_s))
