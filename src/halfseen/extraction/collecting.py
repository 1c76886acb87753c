"""Gathers the pipeline's steps into arrays, in bounded memory."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from halfseen.core.blocks import Spool, blocks, joined
from halfseen.core.streams import Features, Poses, StreamSpec
from halfseen.extraction.clock import TIMELINE
from halfseen.extraction.pipeline import Observation, Row
from halfseen.extraction.sightings import SKELETON, Sightings

BLANK = 0  # the row that stands for a step without one


class Rows(NamedTuple):
    """One stream of every track. A row that is held, or that tracks share, is kept once."""

    values: np.ndarray  # rows x channels
    entries: np.ndarray  # many x (step, track, row), in order of step

    def of_track(self, track: int, steps: slice, spec: StreamSpec) -> Features:
        """The stream of one `track` during `steps`, unseen where it has no row."""
        first, last = self.entries[:, 0].searchsorted([steps.start, steps.stop])
        entries = self.entries[first:last]
        entries = entries[entries[:, 1] == track]
        rows = np.full(steps.stop - steps.start, BLANK)
        rows[entries[:, 0] - steps.start] = entries[:, 2]
        return Features.of(spec, _taken(self.values, rows), rows != BLANK)


class Extracted(NamedTuple):
    """All that was made of one zone."""

    sightings: Sightings
    rows: Mapping[str, Rows]  # by stream


class Collector:
    def __init__(self, specs: Mapping[str, StreamSpec]) -> None:
        self._streams = {name: _RowCollector(spec) for name, spec in specs.items()}
        self._slots = Spool()  # a row for each slot of each step: joints, square, alive and identity + 1
        self._slots.add(np.zeros((1, 3 * len(SKELETON.joints) + 5), np.float32))
        self._counts: list[int] = []
        self._cuts: list[bool] = []

    def add(self, observation: Observation) -> None:
        """The next step. It waits for any row that is still being made."""
        sighting = observation.sighting
        for name, stream in self._streams.items():
            stream.add(len(self._counts), observation.rows.get(name, {}))
        joints = np.dstack([sighting.keypoints, sighting.confidence]).reshape(len(sighting.squares), -1)
        columns = [joints, sighting.squares, sighting.alive, sighting.identities + 1]
        self._slots.add(np.column_stack(columns).astype(np.float32))
        self._counts.append(len(joints))
        self._cuts.append(sighting.is_cut)

    def finished(self) -> Extracted:
        counts = np.array(self._counts)[:, None]
        slots = np.arange(counts.max())
        rows = np.where(slots < counts, 1 + counts.cumsum(0) - counts + slots, BLANK)
        table = _taken(self._slots.finished(), rows)  # steps x slots x columns
        joints = table[..., :-5].reshape(*rows.shape, -1, 3)
        poses = Poses(joints[..., :2], joints[..., 2], TIMELINE, SKELETON)
        identities = joined(table[part, :, -1].astype(np.int32) - 1 for part in blocks(table))
        alive = joined(table[part, :, -2] > 0 for part in blocks(table))
        sightings = Sightings(poses, table[..., -5:-2], identities, alive, np.array(self._cuts))
        return Extracted(sightings, {name: stream.finished() for name, stream in self._streams.items()})


class _RowCollector:
    def __init__(self, spec: StreamSpec) -> None:
        self._values = Spool()
        self._values.add(np.zeros((1, spec.channels), np.float16))
        self._entries = Spool()
        self._numbers: dict[Row, int] = {}  # of the last step's rows
        self._count = 1

    def add(self, step: int, rows: Mapping[int, Row]) -> None:
        self._numbers = {row: self._numbers.get(row) or self._store(row) for row in dict.fromkeys(rows.values())}
        entries = [(step, track, self._numbers[row]) for track, row in rows.items()]
        self._entries.add(np.array(entries, np.int32).reshape(-1, 3))

    def finished(self) -> Rows:
        return Rows(self._values.finished(), self._entries.finished())

    def _store(self, row: Row) -> int:
        if (values := row.result()) is None:
            return BLANK
        self._values.add(values.reshape(1, -1).astype(np.float16))
        self._count += 1
        return self._count - 1


def _taken(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, a block at a time."""
    result = np.broadcast_to(values[0], (*rows.shape, values.shape[1]))
    return joined(values[rows[part]] for part in blocks(result, values))
