"""Compute a 95% confidence interval for a paired difference, over seeds and test rows."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from cosy.arrays import Floats, Ints

ScoreOfCounts = Callable[[Floats], Floats]

_UPPER_QUANTILE = 0.975


class Difference(NamedTuple):
    """Holds a mean and its bounds, which are None with one seed or one cluster in a language."""

    mean: float
    low: float | None
    high: float | None


def independent_clusters(
    ids: Sequence[Sequence[Hashable]], groups: Sequence[Sequence[int]]
) -> list[Ints]:
    """Return each row's cluster, by language. A cluster joins translations and their groups.

    Translations share an id. Where no id is shared and the languages have equally many rows,
    they are taken to share a position, which errs on the safe side.
    """
    distinct = [set(language_ids) for language_ids in ids]
    is_any_shared = sum(map(len, distinct)) > len(set().union(*distinct))
    if not is_any_shared and len(set(map(len, ids))) == 1:
        ids = [range(len(language_ids)) for language_ids in ids]
    nodes: dict[Hashable, int] = {}
    links = np.array(
        [
            [nodes.setdefault(node, len(nodes)) for node in (("id", name), (language, group))]
            for language, rows in enumerate(zip(ids, groups, strict=True))
            for name, group in zip(*rows, strict=True)
        ]
    )
    graph = coo_array((np.ones(len(links)), (links[:, 0], links[:, 1])), shape=(len(nodes),) * 2)
    clusters = connected_components(graph, directed=False)[1][links[:, 0]]
    return np.split(clusters, np.cumsum([len(language_ids) for language_ids in ids])[:-1])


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
    by_seed = _by_seed(arm, score) - _by_seed(baseline, score)
    mean, seeds = float(by_seed.mean()), len(by_seed)
    if seeds < 2 or any(len(np.unique(ids)) < 2 for ids in clusters):
        return Difference(mean, None, None)
    resampled = _jackknife(arm, clusters, score) - _jackknife(baseline, clusters, score)
    count = resampled.shape[1]
    covariances = np.cov(resampled, bias=True) * (count - 1)
    row_variance = max(0.0, covariances[~np.eye(seeds, dtype=bool)].mean())
    seed_variance = by_seed.var(ddof=1) / seeds
    squared_quantiles = stdtrit([seeds - 1, count - 1], _UPPER_QUANTILE) ** 2
    margin = float(np.sqrt(squared_quantiles @ [seed_variance, row_variance]))
    return Difference(mean, mean - margin, mean + margin)


def _by_seed(counts: Sequence[Floats], score: ScoreOfCounts) -> Floats:
    return np.asarray(np.mean([score(language.mean(axis=1)) for language in counts], axis=0))


def _jackknife(counts: Sequence[Floats], clusters: Sequence[Ints], score: ScoreOfCounts) -> Floats:
    """Return `[seeds, clusters]` scores, each with one cluster left out of every language."""
    cluster_ids = np.unique(np.concatenate(clusters))
    scores = []
    for values, row_clusters in zip(counts, clusters, strict=True):
        bins = np.searchsorted(cluster_ids, row_clusters)
        count = partial(np.bincount, bins, minlength=len(cluster_ids))
        sums, rows_left = np.apply_along_axis(count, 1, values), len(row_clusters) - count()
        scores.append(score((values.sum(axis=1, keepdims=True) - sums) / rows_left[:, None]))
    return np.asarray(np.mean(scores, axis=0))
