"""Cohen's kappa: how far two codings agree, beyond what chance would give."""

from collections import Counter

import numpy as np
import pandas as pd


def kappa(confusion: pd.DataFrame) -> float:
    """From amounts by one coder's category (rows) and the other's (columns)."""
    names = confusion.index.union(confusion.columns)
    shares = confusion.reindex(index=names, columns=names).fillna(0).to_numpy(float)
    shares = shares / (shares.sum() or 1)
    chance = shares.sum(0) @ shares.sum(1)
    return 1.0 if chance > 1 - 1e-12 else float((shares.trace() - chance) / (1 - chance))


def kappa_over_time(truth: pd.DataFrame, found: pd.DataFrame) -> float:
    """A moment's category is the set of classes going on. Each recording counts from 0 to its last row's end."""
    rows = pd.concat([truth.assign(coder=0), found.assign(coder=1)])[["video", "start", "end", "label", "coder"]]
    edges = pd.concat([rows.assign(time=rows.start, change=1), rows.assign(time=rows.end, change=-1)])
    seconds, going_on = Counter[tuple[str, str]](), (Counter[str](), Counter[str]())
    video, since_s, categories = None, 0.0, ["", ""]
    for row in edges.sort_values(["video", "time"], kind="stable")[
        ["video", "time", "label", "coder", "change"]
    ].to_numpy():
        name, time_s, label, coder, change = row
        seconds[categories[0], categories[1]] += max(time_s - (since_s if name == video else 0), 0)
        video, since_s, own = name, time_s, going_on[coder]
        own[label] += change
        if not own[label]:
            del own[label]
        categories[coder] = "\n".join(sorted(own))
    return kappa(pd.Series(seconds, dtype=np.float64).unstack())
