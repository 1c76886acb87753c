"""`compare`: several methods trained on the same inputs, with significance and cost."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError, Problems
from halfseen.core.lists import listed
from halfseen.formats import spreadsheet
from halfseen.formats.labels import Labels, TableSource, read_labels
from halfseen.learn.model import Model, load
from halfseen.learn.plan import Plan, plan
from halfseen.learn.stretches import check_times, groups_of
from halfseen.learn.train import carry_out
from halfseen.perceive.cache import content_digest
from halfseen.perceive.inputs import Inputs, Place, Places
from halfseen.perceive.recordings import recordings
from halfseen.progress import say
from halfseen.report.tables import comparison_page
from halfseen.scoring.detection import measure, spelled_as
from halfseen.scoring.significance import mean_map_interval, wilcoxon_p
from halfseen.studies.cost import cost

MAIN_TEST = "test"


def compare(
    train: TableSource,
    test: TableSource,
    videos: Places = None,
    *,
    output: Place,
    pose: Places = None,
    features: Places = None,
    features_rate: float | None = None,
    region: str | Sequence[float] | None = None,
    methods: str | Sequence[str] = "halfseen,actionformer,gated-srm",
    seeds: int = 1,
    epochs: int | None = None,
    holdout: float = 0.2,
    group: str | None = None,
    also: Sequence[Place] = (),
    device: str = "auto",
) -> pd.DataFrame:
    """A row for each method and test. `dyfadet:pose` names a method on one stream. The first is the reference.

    Each folder in `also` holds the test recordings under another condition. Models are kept in `output`, so a run
    that is interrupted, or given more methods or seeds, goes on from where it was.
    """
    if seeds < 1:
        raise InputError(f"the number of seeds is {seeds}; give 1 or more")
    inputs, problems = Inputs(videos, pose, features, features_rate, region), Problems()
    names = list(dict.fromkeys(listed(methods)))
    plans = {}
    for name in names:
        method, _, streams = name.partition(":")
        with problems.gather():
            plans[name] = [plan(train, inputs, method, streams or None, {}, holdout, group, s) for s in range(seeds)]
    truth = read_labels(test, problems=problems)
    tests = {MAIN_TEST: inputs} | {Path(folder).resolve().name: _condition(Path(folder), inputs) for folder in also}
    for test_inputs in tests.values():
        check_times(truth, test_inputs.sources(problems, truth), problems)
    _check_apart(read_labels(train, problems=problems), truth, group, problems)
    problems.raise_any()

    rows, precision = [], []
    for name, planned in plans.items():
        runs: dict[str, list[tuple[pd.DataFrame, pd.DataFrame]]] = {test_name: [] for test_name in tests}
        for one in planned:
            model = _trained(name, one, epochs, device, Path(output, "models"))
            for test_name, test_inputs in tests.items():
                seen = recordings(model.sources(test_inputs, truth), model.card.streams)
                found = pd.concat([model.find(recording, all=True) for recording in seen])
                runs[test_name].append((found, model.accepted_rows(found)))
        costs = cost(model.network)
        for test_name, results in runs.items():
            scores, by_class = _summary(spelled_as(truth.actions, model.card.classes), results)
            rows.append({"test": test_name, "method": name, "seeds": seeds, **scores, **costs})
            precision.append({"test": test_name, "method": name, **by_class})
    table = pd.DataFrame(rows)
    classes = pd.DataFrame(precision)
    values, reference = classes.iloc[:, 2:].to_numpy(), np.arange(len(table)) % len(tests)
    table["wilcoxon_p"] = [wilcoxon_p(values[row], values[first]) for row, first in enumerate(reference)]
    table.loc[table.method == names[0], "wilcoxon_p"] = np.nan
    spreadsheet.write(table.round(4), Path(output, "compare.csv"))
    spreadsheet.write(classes.round(4), Path(output, "by_class.csv"))
    with written_whole(Path(output, "compare.md")) as draft:
        draft.write_text(comparison_page(table), "utf-8")
    return table


def _condition(folder: Path, inputs: Inputs) -> Inputs:
    """A folder of videos, or one laid out as `extract -o` writes it."""
    pose, features = (part if part.is_dir() else None for part in (folder / "poses", folder / "features"))
    return replace(inputs, videos=None if pose or features else folder, pose=pose, features=features)


def _check_apart(train: Labels, test: Labels, group: str | None, problems: Problems) -> None:
    shared = {"recording": set(train.videos) & set(test.videos)}
    if group:
        first, second = (set((groups_of(labels, group, problems) or {}).values()) for labels in (train, test))
        shared[group] = first & second
    for kind, names in shared.items():
        if names:
            problems.append(f"{train.source} and {test.source} share the {kind} {min(names)!r}; keep it to one of them")


def _trained(name: str, planned: Plan, epochs: int | None, device: str, folder: Path) -> Model:
    """The folder's name covers all that decides the model, so a changed label or input is never resumed from."""
    parts: list[object] = [
        planned.card,
        epochs,
        *((s.video, s.start_s, s.end_s, s.actions.to_csv(index=False)) for s in planned.stretches),
    ]
    parts += [content_digest(path) for source in planned.sources.values() for path in source.files]
    digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
    folder /= f"{name.replace(':', '-')}-seed{planned.card.seed}-{digest}"
    say(f"{name}, seed {planned.card.seed}" + (": already trained" if folder.exists() else ""))
    if not folder.exists():
        carry_out(planned, epochs, device).save(folder)
    return load(folder, device=device)


def _summary(truth: pd.DataFrame, runs: list[tuple[pd.DataFrame, pd.DataFrame]]) -> tuple[dict[str, Any], pd.Series]:
    """Means over seeds: mAP of every candidate, and F1 of the accepted ones. Then each class's AP."""
    ranked, accepted = ([measure(truth, run[part]) for run in runs] for part in (0, 1))
    mean_map = pd.Series([run["mean_mAP"] for run in ranked])
    low, high = mean_map_interval(truth, [found for found, _ in runs])
    scores = {
        **pd.DataFrame(run["mAP"] for run in ranked).mean().add_prefix("mAP@"),
        **{"mean_mAP": mean_map.mean(), "seed_sd": mean_map.std(), "low": low, "high": high},
        **pd.DataFrame(run["boundary_f1"] for run in accepted).mean().add_prefix("boundary_f1@"),
        **pd.DataFrame(accepted)[["event_f1", "smg_f1"]].mean(),
    }
    return scores, pd.concat([pd.DataFrame(run["AP_by_class"]) for run in ranked]).mean()
