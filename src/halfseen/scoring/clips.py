"""How well clips are named. No result depends on the order of rows."""

from typing import Any

import numpy as np
import pandas as pd

from halfseen.scoring.agreement import kappa

UNANSWERED = "(none)"


def ranks(truth: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """For each true clip: its label, the best answer, and the true class's rank from 1 (infinite if it is absent)."""
    found = found if "score" in found else found.assign(score=1.0)
    found = found.sort_values(["score", "label"], ascending=[False, True]).drop_duplicates(["video", "label"])
    found = found.assign(rank=found.groupby("video").cumcount() + 1.0)
    clips = truth[["video", "label"]].drop_duplicates("video").sort_values("video")
    clips = clips.merge(found[["video", "label", "rank"]], how="left").fillna({"rank": np.inf})
    return clips.assign(answer=clips.video.map(found[found["rank"] == 1].set_index("video").label).fillna(UNANSWERED))


def measure(truth: pd.DataFrame, found: pd.DataFrame) -> dict[str, Any]:
    clips = ranks(truth, found)
    by_class = (clips["rank"] == 1).groupby(clips.label).mean()
    confusion = pd.crosstab(clips.label, clips.answer)
    return {
        "top1": float((clips["rank"] == 1).mean()),
        "top5": float((clips["rank"] <= 5).mean()),
        "mean_class_top1": float(by_class.mean()),
        "kappa": kappa(confusion),
        "top1_by_class": by_class.to_dict(),
        "confusion": confusion.reindex(columns=confusion.columns.union(confusion.index), fill_value=0).to_dict("index"),
    }
