"""Turning scores into probabilities of being right, and choosing where to cut them."""

import numpy as np

UNCHANGED = (1.0, 0.0)
CUTS = np.linspace(0.05, 0.75, 71)  # for calibrated scores, the best cut is half the best F1


def calibrated(scores: np.ndarray, slope: float, shift: float) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-(slope * _logits(scores) + shift).clip(-50, 50))))


def fit_calibration(scores: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """Platt scaling: a slope and shift of the logit. A weak pull to no change keeps a handful of examples sane."""
    inputs = np.c_[_logits(scores), np.ones(len(scores))]
    curve = np.array(UNCHANGED)
    pull = np.diag([0.5, 0.5])
    for _ in range(100):  # Newton's method, with bounded steps
        chance = calibrated(scores, *curve)
        gradient = inputs.T @ (chance - right) + pull @ (curve - UNCHANGED)
        curve -= np.linalg.solve(inputs.T * (chance * (1 - chance)) @ inputs + pull, gradient).clip(-0.3, 0.3)
    return round(max(float(curve[0]), 0.1), 4), round(float(curve[1]), 4)


def best_threshold(scores: np.ndarray, right: np.ndarray, actions: int) -> float:
    """Of the cuts within one action of the best F1, the nearest to even odds: the very best is mostly luck."""
    f1 = np.array([2 * right[scores >= cut].sum() / (actions + (scores >= cut).sum()) for cut in CUTS])
    near_best = CUTS[f1 >= f1.max() - 1 / actions]
    return round(float(near_best[np.abs(near_best - 0.5).argmin()]), 2)


def _logits(scores: np.ndarray) -> np.ndarray:
    scores = scores.clip(1e-7, 1 - 1e-7)
    return np.asarray(np.log(scores / (1 - scores)))
