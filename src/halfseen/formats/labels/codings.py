"""One recording that was coded twice, as for a test of agreement. Taken together, each action would count twice."""

from fnmatch import fnmatchcase

import pandas as pd

from halfseen.core.errors import InputError
from halfseen.formats import headings
from halfseen.formats.labels.cells import BACKGROUND, FILE
from halfseen.formats.labels.times import as_text

POINT_REACH_S = 1.0  # how far apart two coders' marks of one point event may be


def in_subset(table: pd.DataFrame, subset: str) -> pd.DataFrame:
    """The rows of the split, observation, tier or coder that is called `subset`, in which * stands for any text."""
    names = [*(name for name in ("subset", "observation", "tier") if name in table), *headings.of_coders(table.columns)]
    columns = [as_text(table[name]) for name in names]
    pattern = subset.lower().replace("[", "[[]")
    for column in columns:
        meant = [one for one in column.unique() if one.lower() == subset.lower()]
        meant = meant or [one for one in column.unique() if fnmatchcase(one.lower(), pattern)]
        if meant:
            return table[column.isin(meant).to_numpy()]
    present = sorted({one for column in columns for one in column.unique()} - {""})
    raise InputError(f"there is no subset {subset!r}; it has {present or 'none'}")


def coded_twice(rows: pd.DataFrame) -> list[str]:
    """A message for each recording in which two codings have one subject do one thing at the same time."""
    coders = headings.of_coders(rows.columns)
    kinds = [*coders, *(name for name in (FILE,) if name in rows)]
    if not kinds or "start" not in rows:
        return []
    rows = rows[rows.label != BACKGROUND].dropna(subset="start")
    keys = ["video", "label", *(name for name in headings.of_whom(rows.columns) if name not in coders)]
    reach_s = (rows.start == rows.end) * POINT_REACH_S / 2
    rows = rows.assign(start=rows.start - reach_s, end=rows.end + reach_s)
    rows = rows.assign(**{name: as_text(rows[name]) for name in [*keys, *kinds]})
    messages: dict[str, str] = {}
    for kind in kinds:
        spans = rows[rows[kind] != ""].sort_values([*keys, "start"])
        earlier = spans.groupby(keys)[["end", kind]].shift()
        clashes = spans[(spans.start < earlier.end) & (spans[kind] != earlier[kind])]
        for index in clashes.drop_duplicates("video").index:
            first, second = sorted([earlier[kind][index], spans[kind][index]])
            remedy = "give one of them" if kind == FILE else f"choose one, as in --subset {first!r}"
            video = spans.video[index]
            messages.setdefault(
                video,
                f"{first!r} and {second!r} are two codings of {video}, so its actions would count twice; {remedy}",
            )
    return list(messages.values())
