"""Cohen's kappa: how far two codings agree, beyond what chance would give."""

from collections import Counter

import numpy as np
import pandas as pd

from halfseen.formats.people import WHO


def kappa(confusion: pd.DataFrame) -> float:
    """From amounts by one coder's category (rows) and the other's (columns)."""
    names = confusion.index.union(confusion.columns)
    shares = confusion.reindex(index=names, columns=names).fillna(0).to_numpy(float)
    shares = shares / (shares.sum() or 1)
    chance = shares.sum(0) @ shares.sum(1)
    return 1.0 if chance > 1 - 1e-12 else float((shares.trace() - chance) / (1 - chance))


def kappa_over_time(truth: pd.DataFrame, found: pd.DataFrame) -> float:
    """A moment's category is the set of classes going on. Each recording counts from 0 to its last row's end.

    If `truth` and `found` come from `with_people_matched`, it counts once for each person.
    """
    columns = ["video", "start", "end", "label", WHO]
    rows = pd.concat([table.reindex(columns=columns).assign(coder=n) for n, table in enumerate((truth, found))])
    rows = _a_timeline_each(rows.fillna({WHO: ""}))
    edges = pd.concat([rows.assign(time=rows.start, change=1), rows.assign(time=rows.end, change=-1)])
    seconds = Counter[tuple[str, str]]()
    going_on = (Counter[str](), Counter[str]())
    video = None
    since_s = 0.0
    categories = ["", ""]
    for row in edges.sort_values(["video", "time"], kind="stable")[
        ["video", "time", "label", "coder", "change"]
    ].to_numpy():
        name, time_s, label, coder, change = row
        seconds[categories[0], categories[1]] += max(time_s - (since_s if name == video else 0), 0)
        video = name
        since_s = time_s
        own = going_on[coder]
        own[label] += change
        if not own[label]:
            del own[label]
        categories[coder] = "\n".join(sorted(own))
    return kappa(pd.Series(seconds, dtype=np.float64).round(6).unstack())


def _a_timeline_each(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with a `video` for each person, which a row of no length makes last as long as the recording."""
    people = rows.loc[rows.coder == 0, ["video", WHO]].drop_duplicates().assign(is_true=True)
    rows = rows.merge(people, how="left")
    # Tracks that are nobody's share a timeline, or each would add agreement by standing idle.
    rows = rows.assign(timeline=rows.groupby([rows.video, rows[WHO].where(rows.is_true.notna(), "")]).ngroup())
    last_s = rows.groupby("video").end.transform("max")
    ends = rows.assign(start=last_s, end=last_s).drop_duplicates("timeline")
    return pd.concat([rows, ends]).assign(video=lambda both: both.timeline)
