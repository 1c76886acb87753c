"""Running a detector over a recording of any length, and thinning what it proposes."""

import heapq
import math
from collections.abc import Iterator
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np
import torch

from halfseen.core.segments import SpanIndex, lengths, overlap, tiou
from halfseen.nn.batch import Candidates
from halfseen.nn.detector import Detector, Segmenter
from halfseen.nn.precision import mixed_precision
from halfseen.nn.steps import Steps, batch_of

LEAST_SCORE = 0.001
KEPT, KEPT_PER_STEPS = 200, 576  # the published cap, for each so many steps
DUPLICATE_SHARE = 0.5


class Points(NamedTuple):
    """What a network says in one window, whose steps count from `first`."""

    first: int
    steps: np.ndarray
    is_core: np.ndarray  # far from any seam. Every point of a recording is in the core of one window.
    scores: np.ndarray  # points x classes
    spans: np.ndarray


def windows(network: Detector, steps: Steps) -> Iterator[tuple[Steps, int, slice]]:
    """Overlapping windows: each one's steps, the first of them, and its core."""
    reach, most = network.reach_steps, network.window_steps
    core = len(steps) if len(steps) <= most else max(most - 2 * reach, 2 * reach)
    for start in range(0, len(steps), core):
        first = max(start - reach, 0)
        yield steps[first : start + core + reach], first, slice(start - first, start - first + core)


@torch.inference_mode()
def points_in(network: Detector, window: Steps, first: int, core: slice) -> Points:
    with mixed_precision(network.device, network.bf16):
        output = network(batch_of([[window]], network.device))
    at, scores, offsets = (x.cpu().numpy() for x in (output.steps, output.logits[0].sigmoid(), output.offsets[0]))
    return Points(first, at, (at >= core.start) & (at < core.stop), scores, at[:, None, None] + offsets * (-1.0, 1.0))


def detect(network: Detector, steps: Steps) -> Candidates:
    """Ranked candidates: a segmenter's own, or any other's after Soft-NMS within each class."""
    if isinstance(network, Segmenter):
        return _segments(network, steps)
    parts = []
    for window in windows(network, steps):
        points = points_in(network, *window)
        own = network.candidates(points.scores, points.spans, points.is_core)
        parts.append((own.spans + points.first, own.classes, own.scores))
    found = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
    spans, scores = found.spans.clip(0, len(steps)), found.scores.astype(float)
    scores[lengths(spans) <= 0] = 0
    if len(network.standardise):  # with poses alone, an absence may itself be a class
        seen_before = np.r_[0, steps.is_seen().cumsum()]
        scores[seen_before[np.ceil(spans[:, 1]).astype(int)] == seen_before[spans[:, 0].astype(int)]] = 0
    most = KEPT * math.ceil(len(steps) / KEPT_PER_STEPS)
    order = np.array(soft_nms(spans, found.classes, scores, network.soft_nms_sigma, most), int)
    return Candidates(spans[order], found.classes[order], scores[order])


@torch.inference_mode()
def _segments(network: Segmenter, steps: Steps) -> Candidates:
    """The windows' cores are joined first, so that a seam cuts no action."""
    scores, boundaries = [], []
    for window, _, core in windows(network, steps):
        output = network(batch_of([[window]], network.device))
        scores.append(output.logits[0, core].sigmoid().cpu().numpy())
        boundaries.append(output.boundaries[0, core].cpu().numpy())
    found = network.segments(np.concatenate(scores), np.concatenate(boundaries))
    return found[np.argsort(-found.scores, kind="stable")]


def soft_nms(spans: np.ndarray, classes: np.ndarray, scores: np.ndarray, sigma: float, most: int) -> list[int]:
    """Take the best, lower the `scores` of its class by their overlap with it, and repeat (Bodla et al. 2017)."""
    # With each class in its own stretch of time and all in order, a span's rivals are a run of rows.
    index = SpanIndex(spans + (classes * (spans.max(initial=0) - spans.min(initial=0) + 1))[:, None])
    rows, order = index.order, list[int]()
    (starts, ends), sizes, left = spans[rows].T.copy(), lengths(spans)[rows].clip(1e-12), scores[rows]
    firsts, lasts = index.runs()
    ranking = np.lexsort((rows, -left))
    unseen = zip(-left[ranking], rows[ranking], ranking, repeat(True))
    queue = [*islice(unseen, 1)]  # the best that has not been looked at, and those that were lowered
    while queue and len(order) < most and -queue[0][0] >= LEAST_SCORE:
        queued_score, row, best, is_new = heapq.heappop(queue)
        if is_new and (following := next(unseen, None)):
            heapq.heappush(queue, following)
        if -queued_score > left[best]:  # lowered since it was queued
            heapq.heappush(queue, (-left[best], row, best, False))
            continue
        order.append(int(row))
        scores[row], near = left[best], slice(firsts[best], lasts[best])
        shared = np.maximum(np.minimum(ends[near], ends[best]) - np.maximum(starts[near], starts[best]), 0)
        left[near] *= np.exp((shared / (sizes[near] + sizes[best] - shared)) ** 2 / -sigma)
    return order


def without_duplicates(found: Candidates, may_overlap: np.ndarray) -> np.ndarray:
    """A mask of the ranked candidates that repeat no better one. `may_overlap` is classes x classes.

    Much the same span is a repeat, unless the two classes differ and were labelled together. A span mostly inside
    another of its class is a repeat too, unless that class was labelled overlapping itself.
    """
    index, kept = SpanIndex(found.spans), np.zeros(len(found.spans), bool)
    for row, (span, label) in enumerate(zip(found.spans, found.classes, strict=True)):
        near = index.near(*span)
        rivals = found[near[kept[near]]]
        same, allowed = rivals.classes == label, may_overlap[label, rivals.classes]
        alike = tiou(span, rivals.spans) > DUPLICATE_SHARE
        inside = overlap(span, rivals.spans) > DUPLICATE_SHARE * np.minimum(lengths(span), lengths(rivals.spans))
        kept[row] = not ((alike & (same | ~allowed)) | (inside & same & ~allowed)).any()
    return kept
