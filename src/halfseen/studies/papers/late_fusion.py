"""The late-fusion paper's study: four rules under two protocols, its controls, recovery, and gains by class."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from halfseen.core.errors import InputError
from halfseen.extraction.inputs import Source
from halfseen.formats.annotations import Annotations
from halfseen.inference.model import AnyModel
from halfseen.methods.late_fusion.rules import RULES, Rule
from halfseen.nn.classifier import Clip
from halfseen.pages.plots import Figure
from halfseen.pages.tables import accuracy_table, percent
from halfseen.scoring.significance import top1_interval
from halfseen.studies.corruptions import KINDS, LEVELS
from halfseen.studies.evaluate import read_test
from halfseen.studies.stress import corrupted
from halfseen.studies.trial import Trial
from halfseen.training.request import Request

EXPERTS = ("RGB", "Skeleton")
RECOVERY_FROM = 0.4


class Opinions(NamedTuple):
    first: Tensor  # clips x classes
    second: Tensor
    classes: Tensor  # the true ones; -1 for one that the experts do not know


Condition = tuple[Opinions, Opinions]  # on the clips for fitting heads, and on the test clips


def study(trial: Trial, base: Request) -> tuple[dict[str, pd.DataFrame], dict[str, Figure]]:
    ((_, models),) = trial.models({"late-fusion": base})
    runs = []
    for model in models:
        if len(model.card.streams) < 2 or not model.card.held_out:
            raise InputError("this study needs RGB, poses and enough clips to hold some out; give videos of more clips")
        train, sources = read_test(model, trial.train, trial.inputs)
        validation = [source for source in sources if source.given.name in model.card.held_out]
        parts = _by_level(model, train, validation), _by_level(model, *read_test(model, trial.test, trial.inputs))
        runs.append({level: (parts[0][level], parts[1][level]) for level in parts[0].keys() & parts[1].keys()})
    return tables(runs, models[0].card.classes), {}


def _by_level(model: AnyModel, truth: Annotations, sources: list[Source]) -> dict[float, Opinions]:
    clear = list(model.recordings(sources))
    labels = truth.events.drop_duplicates("video").set_index("video").label[[one.name for one in clear]]
    classes = torch.tensor(pd.Index(model.card.classes).get_indexer(labels))
    opinions = {}
    for level in (
        LEVELS if all(source.video and "rgb" not in source.given.scene.modalities for source in sources) else LEVELS[:1]
    ):
        seen = corrupted(model, sources, clear, KINDS["box-and-dropout"], level, model.card.seed) if level else clear
        first, second = model.network.probabilities([Clip.of(one) for one in seen])
        opinions[level] = Opinions(first.cpu(), second.cpu(), classes)
    return opinions


def tables(
    runs: Sequence[Mapping[float, Condition]], classes: list[str], experts: tuple[str, str] = EXPERTS
) -> dict[str, pd.DataFrame]:
    """From each seed's conditions by level of occlusion. Rates are means over seeds, and counts are sums."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        ranks = pd.concat(
            _ranks(run[0][0], *run[level], experts).assign(level=level, seed=seed)
            for seed, run in enumerate(runs)
            for level in sorted(run)
        )
    right = (ranks.drop(columns=["class", "level", "seed"]) == 1).groupby(
        ranks.level.map("{:.0%}".format).values, sort=False
    )
    by_level = right.mean().apply(percent).rename_axis("Hidden")
    clean_heads = {f"{rule}, trained clean": rule for rule in RULES[2:]}
    controls = [name for name in by_level if name.startswith(("Twice", "Shuffled"))]
    clear = ranks[ranks.level == 0]
    worst = ranks[ranks.level == ranks.level.max()]
    gains = (worst[[*experts, "log-linear"]] == 1).groupby(np.take([*classes, "unknown"], worst["class"])).mean()
    gains = gains.assign(Gain=gains["log-linear"] - gains[[*experts]].max(axis=1)).sort_values("Gain", ascending=False)
    return {
        "Without occlusion": accuracy_table({name: _scores(clear, name) for name in (*experts, *RULES)}),
        "Heads trained clean": by_level[[*experts, *RULES[:2], *clean_heads]].rename(columns=clean_heads).reset_index(),
        "Heads trained at the same occlusion": by_level[[*experts, *RULES]].reset_index(),
        "Controls": by_level[["log-linear", *controls]].reset_index(),
        "Recovery, by which expert was right": _recovery(
            ranks[ranks.level >= min(RECOVERY_FROM, ranks.level.max())], experts
        ),
        f"Gains by class, with {worst.level.max():.0%} hidden": gains.apply(percent).rename_axis("Class").reset_index(),
    }


def _ranks(clean: Opinions, fitting: Opinions, test: Opinions, experts: tuple[str, str]) -> pd.DataFrame:
    """The true class's rank in each test clip, under each rule and control."""

    def joined(rule: str, fitted_on: tuple[Tensor, ...], first: Tensor, second: Tensor) -> Tensor:
        return Rule(rule, first.shape[1]).fit(*fitted_on)(first, second).detach()  # type: ignore[arg-type]

    def shuffled(x: Tensor) -> Tensor:
        return x[torch.randperm(len(x))]

    (one, two, known) = fitting
    pair = test[:2]
    logits = {
        **dict(zip(experts, pair, strict=True)),
        **{rule: joined(rule, fitting, *pair) for rule in RULES},
        **{f"{rule}, trained clean": joined(rule, clean, *pair) for rule in RULES[2:] if clean is not fitting},
        f"Twice {experts[0]}": joined("log-linear", (one, one, known), test.first, test.first),
        f"Twice {experts[1]}": joined("log-linear", (two, two, known), test.second, test.second),
        "Shuffled in test": joined("log-linear", fitting, test.first, shuffled(test.second)),
        "Shuffled in training": joined("log-linear", (one, shuffled(two), known), *pair),
    }
    logits = {f"{rule}, trained clean": logits[rule] for rule in RULES[2:]} | logits
    places = {
        name: x.argsort(dim=1, descending=True, stable=True) == test.classes[:, None] for name, x in logits.items()
    }
    ranks = {name: np.where(at.any(1), at.int().argmax(1) + 1, np.inf) for name, at in places.items()}
    return pd.DataFrame({"class": test.classes.numpy(), **ranks})


def _scores(ranks: pd.DataFrame, name: str) -> dict[str, float]:
    right = ranks[name] == 1
    low, high = top1_interval(right.groupby(level=0).mean().to_numpy())
    spread = right.groupby(ranks.seed.to_numpy()).mean().std()
    return {"top1": right.mean(), "seed_sd": spread, "low": low, "high": high, "top5": (ranks[name] <= 5).mean()}


def _recovery(ranks: pd.DataFrame, experts: tuple[str, str]) -> pd.DataFrame:
    cases = ["Neither", f"Only {experts[0]}", f"Only {experts[1]}", "Both"]
    case = np.take(cases, (ranks[experts[0]] == 1) + 2 * (ranks[experts[1]] == 1))
    rows = [
        {"Hidden": f"{level:.0%}", "Rule": rule}
        | {
            name: f"{(own := (ranks[rule] == 1)[(ranks.level == level) & (case == name)]).sum()}/{len(own)}"
            for name in cases
        }
        for rule in ("log-linear", "log-mean")
        for level in ranks.level.unique()
    ]
    return pd.DataFrame(rows)
