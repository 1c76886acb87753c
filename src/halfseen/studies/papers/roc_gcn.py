"""The ROC-GCN paper's ablation (its table 8), occlusion protocols (table 4) and really missing joints (table 6)."""

from dataclasses import replace

import pandas as pd

from halfseen.pages.plots import Figure
from halfseen.pages.tables import accuracy_table, percent
from halfseen.studies.corruptions import KINDS
from halfseen.studies.evaluate import Run, read_test, summary
from halfseen.studies.stress import by_missing, corrupted
from halfseen.studies.trial import Trial
from halfseen.training.request import Request

SWITCHES = ("adaptive_drop", "part_attention", "multi_hop", "guidance")
BASELINE = "Baseline"
WHOLE = "+ multi-hop and guidance"
STEPS = {BASELINE: 0, "+ A-BPGD": 1, "+ LG-BPGA": 2, WHOLE: 4}  # how many of the switches are on
PROTOCOLS = ("random-joints", "limbs")
HIDDEN = 0.5


def study(trial: Trial, base: Request) -> tuple[dict[str, pd.DataFrame], dict[str, Figure]]:
    variants: dict[str, dict[str, object]] = {
        name: {switch: index < count for index, switch in enumerate(SWITCHES)} for name, count in STEPS.items()
    }
    ends = {BASELINE: BASELINE, "ROC-GCN": WHOLE}
    variants |= {
        f"{end}, {kind}": variants[step] | {"occlusion": kind} for kind in PROTOCOLS for end, step in ends.items()
    }
    models = dict(
        trial.models({name: replace(base, settings={**base.settings, **own}) for name, own in variants.items()})
    )
    first = models[WHOLE][0]
    truth, sources = read_test(first, trial.test, trial.inputs)
    clear = list(first.recordings(sources))
    runs = {name: [Run.of(model, clear) for model in models[name]] for name in STEPS}
    ablation = accuracy_table({name: summary(truth, own)[0] for name, own in runs.items()})
    ablation["Parameters"] = [f"{models[name][0].card.parameters:,}" for name in STEPS]

    def top1(name: str, kind: str) -> float:
        own = [Run.of(one, corrupted(one, sources, clear, KINDS[kind], HIDDEN, one.card.seed)) for one in models[name]]
        return float(summary(truth, own)[0]["top1"])

    occlusion = pd.DataFrame(
        {"Hidden": kind, "Trained": "clear" if trained_clear else "occluded"}
        | {end: top1(step if trained_clear else f"{end}, {kind}", kind) for end, step in ends.items()}
        for kind in PROTOCOLS
        for trained_clear in (True, False)
    )
    return {
        "Ablation": ablation,
        "Top-1 with half the joints hidden": occlusion.assign(**{end: percent(occlusion[end]) for end in ends}),
        "Top-1 by how much was really missing": by_missing(
            truth.events, clear, {e: runs[s][0] for e, s in ends.items()}
        ),
    }, {}
