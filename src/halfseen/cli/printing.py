"""Results for people to read."""

import json
from typing import Any


def print_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields, indent=2))


def print_fields(fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        if isinstance(value, dict):
            value = [f"{key} {item}" for key, item in value.items()]
        if value not in (None, []):
            print(f"{name:<18}{', '.join(map(str, value)) if isinstance(value, list) else value}")


def print_scores(scores: dict[str, Any]) -> None:
    width = max(len("Boundary-F1"), *map(len, scores["AP_by_class"]))
    print(f"{'tIoU':<{width}}" + "".join(f"{tiou:>7}" for tiou in (*scores["mAP"], "mean")))
    for name, by_tiou in [*scores["AP_by_class"].items(), ("mAP", scores["mAP"])]:
        values = [*by_tiou.values(), sum(by_tiou.values()) / len(by_tiou)]
        print(f"{name:<{width}}" + "".join(f"{100 * value:7.1f}" for value in values))
    boundaries = ", ".join(f"{100 * f1:.1f} within {float(within):g} s" for within, f1 in scores["boundary_f1"].items())
    print(f"\n{'Event F1':<{width}}  {100 * scores['event_f1']:5.1f} at tIoU 0.5")
    print(f"{'Boundary-F1':<{width}}   {boundaries}")
