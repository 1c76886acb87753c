"""`fuse`: any two experts' class probabilities, joined by one of the late-fusion paper's rules."""

import numpy as np
import pandas as pd
import torch

from halfseen.core.errors import InputError
from halfseen.formats.discovery import Place
from halfseen.formats.labels import Context, Labels, TableSource, read_labels, spelled_as
from halfseen.inference.clips import ranked_classes
from halfseen.methods.late_fusion.rules import RULES, Rule
from halfseen.pages.study_page import study_output, write_study
from halfseen.studies.papers.late_fusion import Opinions, tables

SUM_TOLERANCE = 0.05


def fuse(
    first: TableSource,
    second: TableSource,
    *,
    rule: str = "log-mean",
    labels: TableSource | None = None,
    truth: TableSource | None = None,
    study: Place | None = None,
    all: bool = False,
    encoding: str | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Join two experts' probabilities for the same clips.

    Args:
        first: One expert's table, as `predict --all` writes it. A path or a DataFrame.
        second: The other's, with the same clips and classes.
        rule: How to join them: "mean", "log-mean", "linear", "log-linear".
        labels: Clips that the experts did not learn from, on which a linear rule is fitted. They are left out of the
            result.
        truth: The labels of other clips, on which to make the paper's tables.
        study: The folder for those tables. It goes with `truth`.
        all: Give a row for every class, each clip's best first.
        encoding: That of tables, if it cannot be told.
        overwrite: Replace files in `study` that `fuse` did not write, or that were changed since.

    Returns:
        A row for each clip, with video, label and score.
    """
    if rule not in RULES:
        raise InputError(f"there is no rule {rule!r}; choose from {', '.join(RULES)}")
    if labels is None and (rule.endswith("linear") or study):
        raise InputError("a linear head needs --labels: clips in both tables that the experts did not learn from")
    if (truth is None) != (study is None):
        raise InputError("--truth and --study go together; give both")
    target = None if study is None else study_output(study, "fuse", overwrite, [first, second, labels, truth])
    context = Context(encoding=encoding)
    one = _probabilities(read_labels(first, context=context))
    two = _probabilities(other := read_labels(second, context=context), one.columns)
    for kind, odd in (
        ("clip", one.index.symmetric_difference(two.index)),
        ("class", one.columns.symmetric_difference(two.columns)),
    ):
        if len(odd):
            raise InputError(f"{other.source}: the {kind} {odd[0]!r} is in only one table; give the same ones in both")

    def opinions(source: TableSource) -> tuple[Opinions, pd.Series]:
        rows = spelled_as((table := read_labels(source, context=context)).rows.drop_duplicates("video"), one.columns)
        if len(absent := rows[~rows.video.isin(one.index)]):
            raise InputError(
                f"{table.place(absent.index[0])}: the experts' tables lack {absent.video.iloc[0]!r}; add it"
            )
        first, second = (torch.tensor(x.loc[rows.video].to_numpy(np.float32)) for x in (one, two))
        return Opinions(first, second, torch.tensor(one.columns.get_indexer(rows.label))), rows.video

    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        head = Rule(rule, len(one.columns))
        names = one.index
        if labels is not None:
            fitting, used = opinions(labels)
            if (fitting.classes < 0).any():
                raise InputError(
                    f"the label of {used[fitting.classes.numpy() < 0].iloc[0]!r} is not a class of the experts"
                )
            head = head.fit(*fitting)
            names = names.difference(used)
    if truth is not None and target:
        test, tested = opinions(truth)
        if len(both := set(tested) & set(used)):
            raise InputError(f"{both} clip(s) are in both --labels and --truth; keep each to one")
        write_study(target, tables([{0: (fitting, test)}], list(one.columns), ("First", "Second")))
    probabilities = head(*(torch.tensor(x.loc[names].to_numpy(np.float32)) for x in (one, two))).softmax(1).detach()
    table = ranked_classes(names, one.columns, probabilities.numpy())
    return table if all else table.drop_duplicates("video").reset_index(drop=True)


def _probabilities(table: Labels, classes: pd.Index | None = None) -> pd.DataFrame:
    """Clips x classes."""
    rows = table.rows if classes is None else spelled_as(table.rows, classes)
    if not table.is_clips or "score" not in rows or rows.duplicated(["video", "label"]).any():
        raise InputError(
            f"{table.source}: it needs video,label,score for each clip and class, as `predict --all` writes"
        )
    wide = rows.pivot(index="video", columns="label", values="score")
    if len(odd := wide.index[~((wide >= 0).all(axis=1) & ((wide.sum(axis=1) - 1).abs() < SUM_TOLERANCE))]):
        raise InputError(
            f"{table.source}: {odd[0]!r} lacks a class, or its scores do not add up to 1; give probabilities"
        )
    return wide
