"""What `train` ends by saying: how far off the times are likely to be, and which classes need more labels."""

import numpy as np
import pandas as pd

from halfseen.core.segments import SpanIndex, tiou
from halfseen.inference.detection import DetectionModel
from halfseen.nn.batch import Candidates
from halfseen.nn.steps import Example
from halfseen.progress import say
from halfseen.scoring.detection import EVENT_TIOU, hits, ranked, with_points_widened
from halfseen.scoring.steps import durations
from halfseen.training.calibration import Calibrator

LEAST_TIOU = 0.1  # of a found action with the true one that it times; more would leave out the worst timings
FEWEST_TIMED = 3  # actions, for a mean or a median
FEWEST_FOR_TAIL = 10
FEWEST_LABELS = 5
GOOD_F1 = 0.8
MOST_NAMED = 3


def advise(calibrator: Calibrator, validation: list[Example], labelled: pd.DataFrame) -> None:
    """Say what the held-out footage shows.

    Args:
        calibrator: It has the network that did not learn from that footage, if any was held out.
        validation: That footage. Its occluded copies are left out.
        labelled: All of the labelled actions.
    """
    truth = found = pd.DataFrame({"video": [], "start": [], "end": [], "label": [], "score": []})
    if calibrator.best:
        truth, found = _tried(DetectionModel(calibrator.card, calibrator.best.eval()), validation)
    say(timing_advice(truth, found))
    say(label_advice(truth, found, labelled.label.value_counts()))


def timing_advice(truth: pd.DataFrame, found: pd.DataFrame) -> str:
    """How far off the `found` times are from the held-out `truth`, in words."""
    errors_s = _errors_s(truth, found)
    if len(errors_s) < FEWEST_TIMED:
        cause = (
            f"{len(errors_s)} of {len(truth)} held-out action(s) were found" if len(truth) else "nothing is held out"
        )
        return f"How far off the times are cannot be told, since {cause}. Label another recording, and run `score`."
    text = f"Times, from the {len(errors_s)} of {len(truth)} held-out actions that were found: "
    text += f"half of the starts and ends are within {np.median(np.abs(errors_s)):.2f} s"
    if len(errors_s) >= FEWEST_FOR_TAIL:
        text += f", and nine in ten within {np.quantile(np.abs(errors_s), 0.9):.2f} s"
    by_class = {
        label: (own["error"], own["error_s"])
        for label, own in durations(truth, found).items()
        if own["error"] is not None and (own["true_count"] or 0) >= FEWEST_TIMED
    }
    if by_class:
        worst = max(by_class, key=lambda label: abs(by_class[label][0]))
        error, error_s = by_class[worst]
        text += f". A class's mean duration is off by up to {abs(error):.0%} ({worst}, {error_s:+.2f} s)"
    return f"{text}. Other people or another camera may be further off."


def label_advice(truth: pd.DataFrame, found: pd.DataFrame, label_counts: pd.Series) -> str:
    """The classes that were `found` badly in the held-out `truth`, or have few `label_counts`, in words."""
    found = ranked(found)
    table = pd.DataFrame(
        {
            "labels": label_counts,
            "true": truth.label.value_counts(),
            "found": found.label.value_counts(),
            "right": found.label[hits(truth, found, [EVENT_TIOU])[:, 0]].value_counts(),
        },
        label_counts.index.sort_values(),
    )
    table = table.fillna(0).astype(int)
    wrong = table["true"] + table["found"] - 2 * table["right"]
    is_poor = (wrong > 1) & (wrong > (1 - GOOD_F1) * (table["true"] + table["found"]))  # one slip shows nothing
    needy = table.assign(wrong=wrong * is_poor)[is_poor | (table["labels"] < FEWEST_LABELS)]
    if needy.empty:
        fewest = table["labels"].idxmin()
        return (
            f"No class is seen to need more labels. The one with the fewest is {fewest}, with {table['labels'].min()}."
        )
    reasons = []
    for label, row in needy.sort_values(["wrong", "labels"], ascending=[False, True])[:MOST_NAMED].iterrows():
        held_out = f"; held out, {row['right']} of {row['true']} right and {row['found'] - row['right']} false"
        reasons.append(f"{label} ({row['labels']} labelled{held_out if row['wrong'] else ''})")
    more = f" and {len(needy) - MOST_NAMED} more" if len(needy) > MOST_NAMED else ""
    return f"Label more of: {', '.join(reasons)}{more}."


def _tried(model: DetectionModel, examples: list[Example]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The true actions of the `examples`, and those that plain `predict` would give. Each example is a video."""
    truth = []
    found = []
    for number, example in enumerate(examples):
        end_s = model.timeline.to_seconds(len(example))
        actions = Candidates(example.actions.spans, example.actions.classes, np.ones(len(example.actions.spans)))
        truth.append(model.table(str(number), actions, end_s=end_s))
        found.append(model.table(str(number), model.candidates(example.takes[0]), end_s=end_s))
    return pd.concat(truth, ignore_index=True), model.accepted_rows(ranked(pd.concat(found, ignore_index=True)))


def _errors_s(truth: pd.DataFrame, found: pd.DataFrame) -> np.ndarray:
    """Actions x (start, end): for each true action that was found, how late the row that fits it best is."""
    true_spans = with_points_widened(truth)[["start", "end"]].to_numpy(float)
    spans = with_points_widened(found)[["start", "end"]].to_numpy(float)
    found_rows = found.groupby(["video", "label"]).indices
    errors_s = []
    for key, rows in truth.groupby(["video", "label"]).indices.items():
        own = spans[found_rows.get(key, [])]
        index = SpanIndex(own)
        for true_span in true_spans[rows]:
            near = own[index.near(*true_span)]
            overlaps = tiou(true_span, near)
            if overlaps.max(initial=0) >= LEAST_TIOU:
                errors_s.append(near[overlaps.argmax()] - true_span)
    return np.reshape(errors_s, (-1, 2))
