"""Checking a network on the validation examples, and choosing its calibration and threshold there."""

import copy
from collections.abc import Mapping

import numpy as np
import pandas as pd
from torch import Tensor

from halfseen.formats.annotations import Annotations
from halfseen.inference.detection import DetectionModel
from halfseen.nn.batch import Candidates
from halfseen.nn.checkpoint import joined, tensor_as_text, text_as_tensor, within
from halfseen.nn.detector import Detector
from halfseen.nn.steps import Example
from halfseen.scoring import steps
from halfseen.scoring.calibration import CUTS, best_threshold, calibrated, fit_calibration
from halfseen.scoring.detection import EVENT_TIOU, hits, measure, ranked


class Calibrator:
    """Call it with a network at any point of training. `card` is calibrated for the `best`, by mAP."""

    def __init__(self, untrained: DetectionModel, examples: list[Example]) -> None:
        self._untrained = untrained
        self._takes = [(take, example.actions) for example in examples for take in example.takes]
        self.card = untrained.card
        self.best: Detector | None = None

    def __call__(self, network: Detector) -> None:
        if not any(len(actions.spans) for _, actions in self._takes):
            return
        model = DetectionModel(self._untrained.card, network)
        truth = _table(model, [Candidates(a.spans, a.classes, np.ones(len(a.spans))) for _, a in self._takes])
        found = ranked(_table(model, [model.candidates(take) for take, _ in self._takes]))
        mean_map = round(measure(truth, found)["mean_mAP"], 4)
        if self.best and mean_map < self.card.held_out_scores["mean_mAP"]:
            return
        calibration = fit_calibration(*_scores_and_hits(truth, found))
        found = found.assign(score=calibrated(found.score.to_numpy(), *calibration))
        thinned = model.with_card(threshold=CUTS[0]).accepted_rows(found)
        # Steps are decoded as a sequence, in which a doubtful one is still the best account of its time.
        threshold = 0 if self.card.step_s else best_threshold(*_scores_and_hits(truth, thinned), len(truth))
        event_f1 = measure(truth, thinned[thinned.score >= threshold])["event_f1"]
        scores = {"mean_mAP": mean_map, "event_f1": round(event_f1, 4)}
        if self.card.step_s:
            as_steps = steps.measure(Annotations(truth, {}), found)
            scores |= {name: round(as_steps[name], 4) for name in ("frame_accuracy", "edit")}
        self.card = model.with_card(calibration=calibration, threshold=threshold, held_out_scores=scores).card
        self.best = copy.deepcopy(network)

    def state_dict(self) -> dict[str, Tensor]:
        if not self.best:
            return {}
        card = text_as_tensor(self.card.model_dump_json())
        return {"card": card, **joined({"network": self.best.state_dict()})}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        network = copy.deepcopy(self._untrained.network).eval()
        network.load_state_dict(within(state, "network"))
        self.card = self.card.model_validate_json(tensor_as_text(state["card"]))
        self.best = network


def _table(model: DetectionModel, takes: list[Candidates]) -> pd.DataFrame:
    return pd.concat([model.table(str(index), found) for index, found in enumerate(takes)], ignore_index=True)


def _scores_and_hits(truth: pd.DataFrame, found: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return found.score.to_numpy(), hits(truth, found, [EVENT_TIOU])[:, 0]
