"""How much of a difference could be luck."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from halfseen.scoring.detection import TIOUS, average_precision, distinct, hits, ranked
from halfseen.scoring.people import with_people_matched

RESAMPLES = 500


def mean_map_interval(truth: pd.DataFrame, runs: Sequence[pd.DataFrame]) -> tuple[float, float]:
    """A 95% bootstrap interval for mAP, averaged over runs. Recordings are resampled; NaN if there is only one."""
    truth = distinct(truth)
    videos = pd.Index(sorted({*truth.video, *(video for found in runs for video in found.video.unique())}))
    if len(videos) < 2:
        return np.nan, np.nan
    counts = pd.crosstab(truth.video.to_numpy(), truth.label.to_numpy()).reindex(videos, fill_value=0)
    draws = np.random.default_rng(0).multinomial(len(videos), np.full(len(videos), 1 / len(videos)), RESAMPLES)
    actions = draws @ counts.to_numpy()
    precision = np.zeros(actions.shape)
    for run in runs:
        actual, found = with_people_matched(truth, ranked(run))
        hit = hits(actual, found, TIOUS)
        video = videos.get_indexer(found.video)
        scores = found.score.to_numpy()
        for column, label in enumerate(counts):
            rows = np.flatnonzero(found.label == label)
            for draw in np.flatnonzero(actions[:, column]):
                drawn = rows.repeat(draws[draw, video[rows]])
                precision[draw, column] += average_precision(hit[drawn], scores[drawn], actions[draw, column]).mean()
    classes = (actions > 0).sum(1)
    low, high = np.quantile(precision.sum(1)[classes > 0] / classes[classes > 0] / len(runs), [0.025, 0.975])
    return float(low), float(high)


def wilcoxon_p(a: Sequence[float], b: Sequence[float]) -> float:
    """The two-sided signed-rank test of paired values, such as two methods' AP by class."""
    return 1.0 if np.allclose(a, b) else float(stats.wilcoxon(a, b).pvalue)


def top1_interval(right: np.ndarray) -> tuple[float, float]:
    """A 95% bootstrap interval over clips, from whether each was named rightly, or how often over several runs."""
    draws = np.random.default_rng(0).integers(len(right), size=(RESAMPLES, len(right)))
    low, high = np.quantile(np.asarray(right, np.float32)[draws].mean(1), [0.025, 0.975])
    return float(low), float(high)
