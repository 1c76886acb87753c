"""Results for people to read."""

import json
import sys
from typing import Any

MOST_CONFUSIONS = 10
SCORE_NOTES = {  # by `Scores.found`
    "candidates": "These rows are ranked candidates. For F1 and kappa, score what `predict` writes without --all.",
    "accepted": "These rows are the accepted actions. For mAP, score what `predict --all` writes.",
    "unscored": "These rows have no scores to rank them by. For mAP, score what `predict --all` writes.",
    "scored": "mAP is too low if the rows were cut at a threshold, and F1 if they were not.",
}
DURATION_COLUMNS = {  # a title and a format for each key
    "true_count": ("True", "d"),
    "found_count": ("Found", "d"),
    "true_mean_s": ("True s", ".2f"),
    "found_mean_s": ("Found s", ".2f"),
    "error_s": ("Error s", "+.2f"),
    "error": ("Error", "+.1%"),
    "spread_ratio": ("Spread", ".0%"),
}


def print_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields, indent=2))


def print_fields(fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        if isinstance(value, dict):
            value = [f"{key} {item}" for key, item in value.items()]
        if value not in (None, []):
            print(f"{name:<18}{', '.join(map(str, value)) if isinstance(value, list) else value}")


def print_scores(scores: dict[str, Any]) -> None:
    (_print_clip_scores if "top1" in scores else _print_detection_scores)(scores)


def print_scores_as_json(scores: dict[str, Any]) -> None:
    """Every one of `scores`. Which of them the rows do not support is said on standard error."""
    print_json(scores)
    if (found := getattr(scores, "found", "scored")) != "scored":
        print(SCORE_NOTES[found], file=sys.stderr)


def _print_clip_scores(scores: dict[str, Any]) -> None:
    width = max(len("Class"), *map(len, scores["top1_by_class"]))
    print(f"{'Class':<{width}}  Top-1  Mistaken for")
    for name, top1 in scores["top1_by_class"].items():
        mistakes = sorted(
            (-count, other) for other, count in scores["confusion"][name].items() if count and other != name
        )
        listed = ", ".join(f"{other} {-count}" for count, other in mistakes[:MOST_CONFUSIONS])
        print(f"{name:<{width}}  {100 * top1:5.1f}  {listed}".rstrip())
    top5 = f", top-5 {100 * scores['top5']:.1f}" * (scores["top5"] > scores["top1"])  # else there was one answer each
    print(f"\nTop-1 {100 * scores['top1']:.1f}{top5}, kappa {scores['kappa']:.2f}")


def _print_detection_scores(scores: dict[str, Any]) -> None:
    found = getattr(scores, "found", "scored")
    width = max(len("Boundary-F1"), *map(len, scores["AP_by_class"]))
    if found in ("candidates", "scored"):
        print(f"{'tIoU':<{width}}" + "".join(f"{tiou:>7}" for tiou in (*scores["mAP"], "mean")))
        for name, by_tiou in [*scores["AP_by_class"].items(), ("mAP", scores["mAP"])]:
            values = [*by_tiou.values(), sum(by_tiou.values()) / len(by_tiou)]
            print(f"{name:<{width}}" + "".join(f"{100 * value:7.1f}" for value in values))
        print()
    if found != "candidates":
        boundaries = (f"{100 * f1:.1f} within {float(within):g} s" for within, f1 in scores["boundary_f1"].items())
        print(f"{'Event F1':<{width}}  {100 * scores['event_f1']:5.1f} at tIoU 0.5")
        print(f"{'Boundary-F1':<{width}}   {', '.join(boundaries)}")
        print(f"{'Kappa':<{width}}  {scores['kappa']:5.2f} over time\n")
        if getattr(scores, "are_steps", False):
            _print_step_scores(scores)
        _print_durations(scores["duration_by_class"])
    print(SCORE_NOTES[found])


def _print_step_scores(scores: dict[str, Any]) -> None:
    f1s = (f"{100 * f1:.1f} at {float(overlap):.0%}" for overlap, f1 in scores["segment_f1"].items())
    print(f"Frame accuracy  {100 * scores['frame_accuracy']:.1f}")
    print(f"Edit score      {100 * scores['edit']:.1f}")
    print(f"Segment F1      {', '.join(f1s)} overlap\n")


def _print_durations(by_class: dict[str, dict[str, float | None]]) -> None:
    if not by_class:  # they are all point events
        return
    width = max(len("Mean duration"), *map(len, by_class))
    print(f"{'Mean duration':<{width}}" + "".join(f"{title:>9}" for title, _ in DURATION_COLUMNS.values()))
    for name, own in by_class.items():
        cells = ("-" if own[key] is None else format(own[key], form) for key, (_, form) in DURATION_COLUMNS.items())
        print(f"{name:<{width}}" + "".join(f"{cell:>9}" for cell in cells))
    print()
