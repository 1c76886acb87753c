"""Stretches of time, as arrays whose last axis is start, end."""

import numpy as np


def lengths(spans: np.ndarray) -> np.ndarray:
    return spans[..., 1] - spans[..., 0]


def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The time that spans share. They broadcast, so `overlap(a[:, None], b)` compares every pair."""
    return (np.minimum(a[..., 1], b[..., 1]) - np.maximum(a[..., 0], b[..., 0])).clip(0)


def tiou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = overlap(a, b)
    return shared / np.maximum(lengths(a) + lengths(b) - shared, 1e-12)


def merged(spans: np.ndarray, within: float = 0) -> np.ndarray:
    """The same time, as sorted spans that are more than `within` apart."""
    if not len(spans):
        return spans
    spans = spans[np.argsort(spans[:, 0])]
    reach = np.maximum.accumulate(spans[:, 1])
    opens = np.r_[True, spans[1:, 0] > reach[:-1] + within]
    return np.c_[spans[opens, 0], reach[np.r_[opens[1:], True]]]


class SpanIndex:
    """Finds the spans that may touch a given one, so that long recordings need no table of every pair."""

    def __init__(self, spans: np.ndarray) -> None:
        self.order = np.argsort(spans[:, 0], kind="stable")
        self.starts, self.ends = spans[self.order].T.copy()
        self.reach = np.maximum.accumulate(self.ends)

    def near(self, start: float, end: float) -> np.ndarray:
        return self.order[self.reach.searchsorted(start) : self.starts.searchsorted(end, "right")]

    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """For each span in `order`, the part of `order` that is near it."""
        firsts = self.reach.searchsorted(self.starts)
        lasts = self.starts.searchsorted(self.ends, "right")
        return np.asarray(firsts), np.asarray(lasts)


def runs(values: np.ndarray) -> np.ndarray:
    """The spans of indices over which `values` stay the same."""
    edges = np.r_[0, np.flatnonzero(values[1:] != values[:-1]) + 1, len(values)]
    return np.c_[edges[:-1], edges[1:]]
