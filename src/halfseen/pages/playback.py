"""What a report's player needs of each recording: footage, skeletons, and series over time."""

from collections.abc import Mapping
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from halfseen.analysis.shifts import Shift
from halfseen.core.recording import Recording
from halfseen.core.streams import SEEN_CONFIDENCE
from halfseen.core.timeline import Timeline
from halfseen.extraction.inputs import Source
from halfseen.extraction.recordings import recordings
from halfseen.pages import footage
from halfseen.pages.regions import regions_of
from halfseen.pages.render import thumbnail
from halfseen.pages.visibility import has_no_people, picture_seen, untracked
from halfseen.progress import tracked

SERIES = Timeline(4)  # of pose confidence and trust
SHORTEST_UNSEEN_S = 1.0


def write_media(
    sources: list[Source], folder: Path, model: Any, private: bool, actions: pd.DataFrame | None
) -> dict[str, dict[str, Any]]:
    """What the page needs to play each recording, and its series. Clips have no `actions`, and get thumbnails."""
    numbers = {source.given.name: number for number, source in enumerate(sources)}
    parts = {}
    with_trust = bool(model) and {"rgb", "pose"} <= set(model.card.streams)
    seen = model.recordings(sources) if with_trust else recordings(sources)
    for recording in tracked("Writing the report", seen, len(sources)):
        number = numbers[recording.name]
        poses = recording.poses
        video = sources[number].video
        regions = regions_of(sources[number])
        part: dict[str, Any] = {
            "fps": video.fps if video else 30,
            "aspect": video.width / video.height if video else 4 / 3,
        }
        if video and not private:
            part["video"] = f"{number}.mp4"
            footage.copy_for_browser(video, folder / part["video"], regions)
        if poses and not ("video" in part and poses.keypoints.shape[-1] == 3):
            part["skeletons"] = footage.write_skeletons(poses, video, folder, str(number))
            part["aspect"] = part["skeletons"]["aspect"]
        if actions is None:
            (folder / f"{number}.jpg").write_bytes(thumbnail(None if private else video, regions, poses))
        parts[recording.name] = part | {"series": _own_series(recording, model if with_trust else None)}
    confidence = {name: part["series"][0] for name, part in parts.items()}
    if actions is not None and has_no_people(confidence, actions, SERIES):
        for name, seen_by_step in picture_seen(untracked([one for one in sources if one.given.name in parts]), SERIES):
            parts[name]["series"][0] = np.nan
            parts[name]["series"][2] = seen_by_step
    return parts


def _own_series(recording: Recording, model: Any) -> np.ndarray:
    """Pose confidence, the gate on pose, and how well the work can be seen; NaN where unknown."""
    series = np.full((3, SERIES.count(recording.duration_s)), np.nan)
    if poses := recording.poses:
        series[[0, 2]] = SERIES.pool(poses.presence().max(1), poses.timeline, series.shape[1])
    if model:
        series[1] = SERIES.pool(model.trust_by_step(recording).gate.to_numpy(), model.timeline, series.shape[1])
    return series


class Series(NamedTuple):
    """Of one shift."""

    confidence: np.ndarray
    gate: np.ndarray
    unseen_spans: np.ndarray

    @classmethod
    def of(cls, shift: Shift, parts: Mapping[str, dict[str, Any]]) -> "Series":
        """Nobody is seen between two files."""
        series = np.full((3, SERIES.count(shift.duration_s) + 1), [[0.0], [np.nan], [0.0]])
        for source, offset_s in zip(shift.sources, shift.offsets_s, strict=True):
            if part := parts.get(source.given.name):
                first = round(SERIES.to_steps(offset_s))
                window = series[:, first : first + part["series"].shape[1]]
                window[:] = part["series"][:, : window.shape[1]]
        confidence, gate, seen = series[:, :-1]
        spans = SERIES.to_seconds(np.flatnonzero(np.diff(np.r_[0, seen < SEEN_CONFIDENCE, 0])).reshape(-1, 2))
        return cls(confidence, gate, spans[spans[:, 1] - spans[:, 0] >= SHORTEST_UNSEEN_S])


def described(
    shift: Shift,
    lanes: dict[str, pd.DataFrame],
    series: Series,
    parts: Mapping[str, dict[str, Any]],
    classes: list[str],
    covered: Mapping[str, np.ndarray] | None = None,
) -> dict[str, Any]:
    """What the page's script gets of one shift. `lanes` of actions and `covered` spans go by their titles."""

    def listed(rows: pd.DataFrame) -> list[list[Any]]:
        columns = rows.assign(label=pd.Index(classes).get_indexer(rows.label)).reindex(
            columns=["start", "end", "label", "score", "visible"]
        )
        columns = columns.apply(pd.to_numeric, errors="coerce").round(3)
        return list(columns.astype(object).where(columns.notna(), None).to_numpy().tolist())

    confidence, gate = (
        None if np.isnan(x).all() else footage.packed(np.nan_to_num(x * 254, nan=255).round()) for x in series[:2]
    )
    own = [parts.get(source.given.name, {"fps": 30, "aspect": 4 / 3}) for source in shift.sources]
    return {
        "name": shift.name,
        "duration": shift.duration_s or 1,
        "clock": shift.started and shift.started.replace(tzinfo=UTC).timestamp(),
        "parts": [part | {"offset": at, "series": None} for part, at in zip(own, shift.offsets_s, strict=True)],
        "series": {"rate": SERIES.rate_hz, "confidence": confidence, "gate": gate},
        "unseen": series.unseen_spans.tolist(),
        "lanes": [(title, listed(rows)) for title, rows in lanes.items()],
        "covered": [(title, spans.tolist()) for title, spans in (covered or {}).items()],
    }
