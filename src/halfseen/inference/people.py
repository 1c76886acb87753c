"""Which tracks a detector searches, whose each action is, and how much of it could be seen."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from halfseen.core.coverage import without
from halfseen.core.recording import Recording, Track
from halfseen.core.region import TOGETHER
from halfseen.core.streams import SEEN_CONFIDENCE, Features, Stream
from halfseen.nn.detector import Detector


def timelines(recording: Recording, network: Detector, per_person: bool) -> list[tuple[Track, np.ndarray]]:
    """Each track in which `network` looks for actions, and the spans in seconds for which that track answers."""
    needed = set(network.spec.of_modality("rgb")) if network.needs_rgb else set()
    is_served = all(
        needed <= track.streams.keys() and track.streams.keys() & network.spec.streams.keys()
        for track in recording.accompanied
    )  # a user's features show everybody at once
    tracks = recording.tracks(per_person and is_served)
    stays = np.array([(track.start_s, track.end_s) for track in tracks if track is not recording.scene]).reshape(-1, 2)
    answers = [np.array([[track.start_s, track.end_s]]) for track in tracks]
    if tracks[-1] is recording.scene:
        answers[-1] = without(answers[-1], stays)
    return [(track, spans) for track, spans in zip(tracks, answers, strict=True) if len(spans)]


def in_scene(spans_s: np.ndarray, people: Sequence[Track], alone: bool) -> np.ndarray:
    """The name of whichever of the `people` is there for each of the scene's actions, or "".

    Of several, it is the one who is seen best or, if they must be `alone`, none.
    """
    names = np.full(len(spans_s), "", object)
    best = np.zeros(len(spans_s))
    company = np.zeros(len(spans_s), int)
    middles_s = spans_s.mean(1)
    for track in people:
        there = np.flatnonzero((middles_s >= track.start_s) & (middles_s < track.end_s))
        if len(there) and track.poses:
            presence = _means(track.poses.presence(), track.poses, spans_s[there] - track.start_s)[:, 0]
            company[there] += presence >= SEEN_CONFIDENCE
            better = (presence > best[there]) | (names[there] == "")
            names[there[better]] = track.name
            best[there[better]] = presence[better]
    return np.where(alone & (company > 1), "", names)


def nearest(track: Track, others: Sequence[Track], times_s: np.ndarray) -> list[Track | None]:
    """Whichever of the `others` is closest to `track` at each of the times."""
    others = [other for other in others if other.name != track.name]
    own = _places(track, times_s)
    distances = [np.linalg.norm(_places(other, times_s) - own, axis=1) for other in others]
    table = np.nan_to_num([np.full(len(times_s), np.finfo(float).max), *distances], nan=np.inf)
    return [others[row - 1] if row else None for row in table.argmin(0)]


def with_partner(track: Track, others: Sequence[Track], spans_s: np.ndarray) -> list[str]:
    """For actions done together: the names of `track` and its nearest of the `others`, the same from either side."""
    partners = nearest(track, others, spans_s.mean(1))
    return [TOGETHER.join(sorted([track.name, other.name])) if other else track.name for other in partners]


def visible(spans_s: np.ndarray, track: Track, by_people: bool) -> np.ndarray:
    """The share of each span in which the best-seen person of `track` is seen.

    Unless it goes `by_people`, it is the share in which the picture is not blank. With neither, it is NaN.
    """
    if not (track.poses and by_people):
        for stream in track.streams.values():
            if (
                not by_people
                and isinstance(stream, Features)
                and stream.modality == "rgb"
                and stream.confidence is not None
            ):
                return _means(stream.confidence[:, None], stream, spans_s - track.start_s)[:, 0].round(2)
        return np.full(len(spans_s), np.nan)
    presence = track.poses.presence()
    spans_s = spans_s - track.start_s
    best = _means(presence, track.poses, spans_s).argmax(1)
    return np.asarray(_means(presence >= SEEN_CONFIDENCE, track.poses, spans_s)[np.arange(len(best)), best].round(2))


def person_column(names: pd.Series) -> pd.Series:
    """Blank where there is no name, and whole numbers if nobody has a name of their own."""
    names = names.astype("string").replace("", pd.NA)
    return names.astype("Int64") if names.dropna().str.fullmatch(r"0|[1-9][0-9]{0,8}").all() else names


def _places(track: Track, times_s: np.ndarray) -> np.ndarray:
    """NaN while the track is away, or if it is never seen."""
    centres = track.poses.centres()[:, 0] if track.poses else np.full((1, 2), np.nan)
    frames = np.flatnonzero(np.isfinite(centres[:, 0]))
    if not (track.poses and len(frames)):
        return np.full((len(times_s), centres.shape[1]), np.nan)
    at = track.poses.timeline.to_steps(times_s - track.start_s)
    places = np.column_stack([np.interp(at, frames, axis[frames]) for axis in centres.T])
    return np.where(((times_s >= track.start_s) & (times_s < track.end_s))[:, None], places, np.nan)


def _means(values: np.ndarray, stream: Stream, spans_s: np.ndarray) -> np.ndarray:
    """The mean of the rows of `values`, which are on the clock of `stream`, in each span; and of at least one row."""
    totals = np.pad(values.cumsum(0, dtype=float), ((1, 0), (0, 0)))
    bounds = np.ceil(stream.timeline.to_steps(spans_s)).astype(int)
    first = bounds[:, 0].clip(0, len(values) - 1)
    last = bounds[:, 1].clip(first + 1, len(values))
    return np.asarray((totals[last] - totals[first]) / (last - first)[:, None])
