"""Sensor readings as streams: one for each folder, with the same channels in every recording."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from halfseen.core.blocks import blocks, by_blocks, joined
from halfseen.core.errors import InputError, warn
from halfseen.core.streams import Features, StreamSpec
from halfseen.formats.sensors import TIMELINE, Readings

MODALITY = "sensors"
COLUMNS = "the columns "  # with a JSON list after it, a stream's `made_by`
MOST_NAMED = 8


class Channels(NamedTuple):
    """Those of one stream."""

    size: int
    columns: tuple[str, ...] = ()  # none if they came from arrays

    @classmethod
    def of(cls, spec: StreamSpec) -> "Channels":
        return cls(spec.channels, tuple(json.loads(spec.made_by.removeprefix(COLUMNS))) if spec.made_by else ())

    @classmethod
    def usual_in(cls, files: Collection[Readings]) -> "Channels":
        """The columns that most of the tables among `files` have, in the order of the first; or the arrays' width."""
        tables = [one for one in files if one.columns]
        if not tables:
            return cls(Counter(one.values.shape[1] for one in files).most_common(1)[0][0])
        counts = Counter(column for one in tables for column in one.columns)
        columns = tuple(column for column, count in counts.items() if count > len(tables) / 2) or tables[0].columns
        return cls(len(columns), columns)

    @property
    def spec(self) -> StreamSpec:
        made_by = COLUMNS + json.dumps(self.columns, ensure_ascii=False) if self.columns else None
        return StreamSpec(MODALITY, "signal", (self.size,), TIMELINE.rate_hz, made_by)

    def fits(self, other: "Channels") -> bool:
        """Whether files with the `other` channels can supply these."""
        return set(self.columns) <= set(other.columns) if self.columns and other.columns else self.size == other.size


class Feed(NamedTuple):
    """Which folder supplies a stream, and with which channels."""

    folder: str | None  # its key among a recording's readings; None if the user gave none for this stream
    channels: Channels
    columns: tuple[str, ...] = ()  # by which tables are read, also for a model that learned from arrays

    def stream(self, readings: Mapping[str, Readings], duration_s: float, owner: str) -> Features:
        """From one recording's `readings`. It is unseen where they have a gap, have stopped or are missing.

        `owner` says whose the channels are, as in "the model learned from".
        """
        steps = max(1, TIMELINE.count(duration_s))
        own = readings.get(self.folder or "")
        if own is None:
            return self._unseen(steps)
        chosen = self._chosen(own, owner)
        read = np.flatnonzero(by_blocks(lambda block: np.isfinite(block[:, chosen]).all(1), own.values)[:steps])
        if not len(read):
            warn(f"{own.path}: at no time in the recording do all of its channels have a reading, so it is not used.")
            return self._unseen(steps)
        # A gap holds the last reading, since averaging would drag its edges towards any other value.
        latest = read[(read.searchsorted(np.arange(steps), "right") - 1).clip(0)]
        values = joined(own.values[latest[rows]][:, chosen] for rows in blocks(own.values, count=steps))
        return Features.of(self.channels.spec, values, (latest == np.arange(steps)).astype(np.float32))

    def _unseen(self, steps: int) -> Features:
        values = np.broadcast_to(np.float32(0), (steps, self.channels.size))
        return Features.of(self.channels.spec, values, np.zeros(steps, np.float32))

    def _chosen(self, own: Readings, owner: str) -> list[int]:
        if own.columns and self.columns:
            if lacking := [column for column in self.columns if column not in own.columns]:
                raise InputError(f"{own.path}: it has no readings of {_listed(lacking)}, which {owner}; add them")
            chosen = [own.columns.index(column) for column in self.columns]
        else:
            chosen = list(range(own.values.shape[1]))
        if len(chosen) != self.channels.size:
            raise InputError(
                f"{own.path}: it has {len(chosen)} channels, but {owner} {self.channels.size}; "
                "give the same sensors, as steps x channels"
            )
        return chosen


def feeds_for(folders: Mapping[str, list[Readings]], learned: Mapping[str, StreamSpec] | None) -> dict[str, Feed]:
    """What supplies each stream, by its name.

    Args:
        folders: The readings in each of the user's folders, in the order given.
        learned: A model's streams. Each takes the first folder that fits it. Without a model, each folder is one.
    """
    given = {folder: Channels.usual_in(files) for folder, files in folders.items()}
    if learned is None:
        for folder, files in folders.items():
            if rare := sorted({column for one in files for column in one.columns} - set(given[folder].columns)):
                warn(f"{files[0].path.parent}: not enough of its files have {_listed(rare)}, so that is left out.")
        return {folder: Feed(folder, channels, channels.columns) for folder, channels in given.items()}
    wanted = {name: Channels.of(spec) for name, spec in learned.items() if spec.modality == MODALITY}
    if len(given) > len(wanted) > 0:
        raise InputError(f"--sensors names {len(given)} folders, but the model learned from {len(wanted)}; give those")
    taken: dict[str, str] = {}
    for must_fit in (True, False):  # a folder that fits no stream still gets one, so that its faults are named
        for folder in (folder for folder in given if folder not in taken.values()):
            free = [name for name in wanted if name not in taken and (wanted[name].fits(given[folder]) or not must_fit)]
            if free:
                taken[folder if folder in free else free[0]] = folder
    return {
        name: Feed(taken.get(name), channels, channels.columns or (given[taken[name]].columns if name in taken else ()))
        for name, channels in wanted.items()
    }


def _listed(columns: list[str]) -> str:
    more = f" and {len(columns) - MOST_NAMED} more" if len(columns) > MOST_NAMED else ""
    return ", ".join(map(repr, columns[:MOST_NAMED])) + more
