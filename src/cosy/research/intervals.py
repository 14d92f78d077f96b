"""Compute a 95% confidence interval for a paired difference, over seeds and test rows."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from cosy.arrays import Floats, Ints
from cosy.tasks.intervals import (
    UPPER_QUANTILE,
    Difference,
    ScoreOfCounts,
    independent_clusters,
    jackknife,
    macro_average,
)

__all__ = ["Difference", "ScoreOfCounts", "independent_clusters", "paired_difference"]


def paired_difference(
    arm: Sequence[Floats],
    baseline: Sequence[Floats],
    clusters: Sequence[Ints],
    score: ScoreOfCounts = lambda means: means[..., 0],
) -> Difference:
    """Return the arm's macro-average over languages minus the baseline's, with its interval.

    A language has `[seeds, rows]` scores, or `[seeds, rows, counts]` whose means go to `score`.
    The variance has two parts (Obuchowski and Rockette 1995): that between seeds, and the sampling
    error of the test rows, which all seeds share and so is their jackknife covariance. Each part
    gets its own t quantile (Banerjee 1961), as pooled degrees of freedom undercover with few seeds.
    """
    arm, baseline = ([np.atleast_3d(counts) for counts in side] for side in (arm, baseline))
    by_seed = macro_average(arm, score) - macro_average(baseline, score)
    mean, seeds = float(by_seed.mean()), len(by_seed)
    if seeds < 2 or any(len(np.unique(ids)) < 2 for ids in clusters):
        return Difference(mean, None, None)
    resampled = jackknife(arm, clusters, score) - jackknife(baseline, clusters, score)
    count = resampled.shape[1]
    covariances = np.cov(resampled, bias=True) * (count - 1)
    row_variance = max(0.0, covariances[~np.eye(seeds, dtype=bool)].mean())
    seed_variance = by_seed.var(ddof=1) / seeds
    squared_quantiles = stdtrit([seeds - 1, count - 1], UPPER_QUANTILE) ** 2
    margin = float(np.sqrt(squared_quantiles @ [seed_variance, row_variance]))
    return Difference(mean, mean - margin, mean + margin)
