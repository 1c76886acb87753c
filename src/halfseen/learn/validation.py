"""Checking a network on the held-out stretches, and choosing its calibration and threshold there."""

import copy

import numpy as np
import pandas as pd

from halfseen.formats.model_card import Card
from halfseen.learn.model import Model
from halfseen.learn.steps import Example
from halfseen.nn.batch import Candidates
from halfseen.nn.detector import Detector
from halfseen.scoring.calibration import CUTS, best_threshold, calibrated, fit_calibration
from halfseen.scoring.detection import EVENT_TIOU, hits, measure, ranked


class Validation:
    """Call it with a network at any point of training. It remembers the one with the best mAP."""

    def __init__(self, card: Card, examples: list[Example]) -> None:
        self.card = card
        self._takes = [(take, example.actions) for example in examples for take in example.takes]
        self._best_map = -1.0
        self._best: tuple[Model, pd.DataFrame, pd.DataFrame] | None = None

    def __call__(self, network: Detector) -> None:
        if not self._takes:
            return
        model = Model(self.card, network)
        truth = _table(model, [Candidates(a.spans, a.classes, np.ones(len(a.spans))) for _, a in self._takes])
        found = ranked(_table(model, [model.candidates(take) for take, _ in self._takes]))
        if (mean_map := measure(truth, found)["mean_mAP"]) >= self._best_map:
            self._best_map, self._best = mean_map, (Model(self.card, copy.deepcopy(network)), truth, found)

    def best(self) -> Model | None:
        """The best network so far, with a card that holds its calibration, threshold and held-out scores."""
        if not self._best:
            return None
        model, truth, found = self._best
        calibration = fit_calibration(*_scores_and_hits(truth, found))
        found = found.assign(score=calibrated(found.score.to_numpy(), *calibration))
        thinned = model.with_card(threshold=CUTS[0]).accepted_rows(found)
        threshold = best_threshold(*_scores_and_hits(truth, thinned), len(truth))
        event_f1 = measure(truth, thinned[thinned.score >= threshold])["event_f1"]
        scores = {"mean_mAP": round(self._best_map, 4), "event_f1": round(event_f1, 4)}
        return model.with_card(calibration=calibration, threshold=threshold, held_out_scores=scores)


def _table(model: Model, takes: list[Candidates]) -> pd.DataFrame:
    return pd.concat([model.table(str(index), found) for index, found in enumerate(takes)], ignore_index=True)


def _scores_and_hits(truth: pd.DataFrame, found: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return found.score.to_numpy(), hits(truth, found, [EVENT_TIOU])[:, 0]
