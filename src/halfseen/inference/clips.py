"""A trained classifier: naming clips with it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd

from halfseen.core.errors import warn
from halfseen.core.recording import Recording
from halfseen.formats.model_card import ClipCard
from halfseen.inference.model import Model
from halfseen.methods.classifiers import classifier_named
from halfseen.nn.classifier import CLIPS_AT_ONCE, Classifier, Clip
from halfseen.nn.inputs import InputSpec


class ClipModel(Model[ClipCard, Classifier]):
    AT_ONCE = CLIPS_AT_ONCE

    @classmethod
    def untrained(cls, card: ClipCard) -> Self:
        method = classifier_named(card.method)
        spec = InputSpec(len(card.classes), card.inputs, card.people)
        return cls(card, method.build(spec, method.settings_type.chosen(card.settings)))

    def results(self, seen: Iterator[Recording], all: bool = False) -> pd.DataFrame:
        tables = []
        blank = []
        while clips := {recording.name: Clip.of(recording) for recording in islice(seen, CLIPS_AT_ONCE)}:
            blank += [name for name, clip in clips.items() if not clip.streams.keys() & self.card.inputs.keys()]
            probabilities = self.network.log_probabilities([*clips.values()]).exp().cpu().numpy()
            tables.append(ranked_classes([*clips], self.card.classes, probabilities))
        if blank:
            warn(f"Nothing can be seen in {len(blank)} clip(s), whose class is a guess: {', '.join(blank[:10])}.")
        table = pd.concat(tables, ignore_index=True)
        return table if all else self.accepted_rows(table).reset_index(drop=True)

    def accepted_rows(self, ranked: pd.DataFrame) -> pd.DataFrame:
        return ranked.drop_duplicates("video")


def ranked_classes(names: Sequence[str], classes: Sequence[str], probabilities: np.ndarray) -> pd.DataFrame:
    """A row for every clip and class, each clip's best first."""
    order = np.argsort(-probabilities, 1, kind="stable")
    scores = np.take_along_axis(probabilities, order, 1).astype(float).round(10).ravel()
    return pd.DataFrame(
        {"video": np.repeat([*names], len(classes)), "label": np.take([*classes], order).ravel(), "score": scores}
    )
