"""Running a detector over a recording of any length, and thinning what it proposes."""

import heapq
import math
from collections.abc import Iterator

import numpy as np
import torch

from halfseen.core.segments import SpanIndex, lengths, overlap, tiou
from halfseen.learn.detection.steps import Steps, batch_of
from halfseen.nn.batch import Batch, Candidates
from halfseen.nn.detector import Detector

WINDOW_STEPS = 2304
LEAST_SCORE = 0.001
KEPT, KEPT_PER_STEPS = 200, 576  # the published cap, for each so many steps
DUPLICATE_SHARE = 0.5


def windows(network: Detector, steps: Steps) -> Iterator[tuple[Batch, int, slice]]:
    """Overlapping windows: each one's batch, its first step, and the part of it that is far from any seam."""
    reach, device = network.reach_steps, network.device
    core = len(steps) if len(steps) <= WINDOW_STEPS else max(WINDOW_STEPS - 2 * reach, 2 * reach)
    for start in range(0, len(steps), core):
        first = max(start - reach, 0)
        yield (
            batch_of([[steps[first : start + core + reach]]], device),
            first,
            slice(start - first, start - first + core),
        )


@torch.inference_mode()
def at_points(network: Detector, steps: Steps) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's class scores, spans and step."""
    parts = []
    for batch, first, core in windows(network, steps):
        output = network(batch)
        kept = (output.steps >= core.start) & (output.steps < core.stop)
        at, offsets = (output.steps[kept] + first).cpu().numpy(), output.offsets[0, kept].cpu().numpy()
        parts.append((output.logits[0, kept].sigmoid().cpu().numpy(), at[:, None, None] + offsets * (-1.0, 1.0), at))
    scores, spans, at = map(np.concatenate, zip(*parts, strict=True))
    return scores, spans, at


def detect(network: Detector, steps: Steps) -> Candidates:
    """Ranked candidates, after Soft-NMS within each class."""
    found = network.candidates(*at_points(network, steps)[:2])
    spans, scores = found.spans.clip(0, len(steps)), found.scores.astype(float)
    scores[lengths(spans) <= 0] = 0
    if network.shape.rgb_channels:  # with poses alone, an absence may itself be a class
        seen_before = np.r_[0, (steps.rgb_seen | steps.confidence.any((1, 2))).cumsum()]
        scores[seen_before[np.ceil(spans[:, 1]).astype(int)] == seen_before[spans[:, 0].astype(int)]] = 0
    most = KEPT * math.ceil(len(steps) / KEPT_PER_STEPS)
    order = np.array(soft_nms(spans, found.classes, scores, network.soft_nms_sigma, most), int)
    return Candidates(spans[order], found.classes[order], scores[order])


def soft_nms(spans: np.ndarray, classes: np.ndarray, scores: np.ndarray, sigma: float, most: int) -> list[int]:
    """Take the best, lower the `scores` of its class by their overlap with it, and repeat (Bodla et al. 2017)."""
    index, taken = SpanIndex(spans), np.zeros(len(spans), bool)
    order: list[int] = []
    queue = sorted(zip((-scores).tolist(), range(len(scores)), strict=True))
    while queue and len(order) < most and -queue[0][0] >= LEAST_SCORE:
        queued_score, best = heapq.heappop(queue)
        if -queued_score > scores[best]:  # lowered since it was queued
            heapq.heappush(queue, (-scores[best], best))
            continue
        taken[best] = True
        order.append(best)
        near = index.near(*spans[best])
        near = near[(classes[near] == classes[best]) & ~taken[near]]
        scores[near] *= np.exp(-(tiou(spans[best], spans[near]) ** 2) / sigma)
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
