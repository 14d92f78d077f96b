"""Estimate the sampling error of test rows, for a difference between models or a proportion."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cosy.arrays import Floats, Ints

ScoreOfCounts = Callable[[Floats], Floats]

UPPER_QUANTILE = 0.975
Z = NormalDist().inv_cdf(UPPER_QUANTILE)
MIN_CLUSTERS = 10


class Difference(NamedTuple):
    """Holds a mean and its 95% bounds, which are None if there is too little to tell."""

    mean: float
    low: float | None
    high: float | None


def independent_clusters(
    ids: Sequence[Sequence[Hashable]], groups: Sequence[Sequence[Hashable]]
) -> list[Ints]:
    """Return each row's cluster, by language. A cluster joins translations and their groups.

    Translations share an id. Where no id is shared and the languages have equally many rows,
    they are taken to share a position, which errs on the safe side.
    """
    distinct = [set(language_ids) for language_ids in ids]
    is_any_shared = sum(map(len, distinct)) > len(set().union(*distinct))
    if not is_any_shared and len(set(map(len, ids))) == 1:
        ids = [range(len(language_ids)) for language_ids in ids]
    parents: dict[Hashable, Hashable] = {}

    def root(node: Hashable) -> Hashable:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = parents[parent]
            node = parents[node]
        return node

    for language, rows in enumerate(zip(ids, groups, strict=True)):
        for name, group in zip(*rows, strict=True):
            parents[root((language, group))] = root(("id", name))
    numbers: dict[Hashable, int] = {}
    return [
        np.array([numbers.setdefault(root(("id", name)), len(numbers)) for name in language_ids])
        for language_ids in ids
    ]


def macro_average(counts: Sequence[Floats], score: ScoreOfCounts) -> Floats:
    """Return the `[models]` mean over languages, from each one's `[models, rows, counts]`."""
    return np.asarray(np.mean([score(language.mean(axis=1)) for language in counts], axis=0))


def jackknife(counts: Sequence[Floats], clusters: Sequence[Ints], score: ScoreOfCounts) -> Floats:
    """Return `[models, clusters]` scores, each with one cluster left out of every language."""
    cluster_ids = np.unique(np.concatenate(clusters))
    scores = []
    for values, row_clusters in zip(counts, clusters, strict=True):
        bins = np.searchsorted(cluster_ids, row_clusters)
        count = partial(np.bincount, bins, minlength=len(cluster_ids))
        sums, rows_left = np.apply_along_axis(count, 1, values), len(row_clusters) - count()
        scores.append(score((values.sum(axis=1, keepdims=True) - sums) / rows_left[:, None]))
    return np.asarray(np.mean(scores, axis=0))


def model_difference(
    new: Sequence[Floats], old: Sequence[Floats], clusters: Sequence[Ints], score: ScoreOfCounts
) -> Difference:
    """Compare two fixed models on the same rows, given each language's `[rows, counts]`."""
    new, old = ([counts[None] for counts in side] for side in (new, old))
    mean = float((macro_average(new, score) - macro_average(old, score))[0])
    count = len(np.unique(np.concatenate(clusters)))
    if count < MIN_CLUSTERS or any(len(np.unique(ids)) < 2 for ids in clusters):
        return Difference(mean, None, None)
    resampled = jackknife(new, clusters, score) - jackknife(old, clusters, score)
    margin = _t_quantile(count - 1) * math.sqrt(resampled.var() * (count - 1))
    return Difference(mean, mean - margin, mean + margin)


def _t_quantile(freedom: int) -> float:
    """Expand Student's quantile around the normal one, since SciPy is optional."""
    first, second = (Z**3 + Z) / 4, (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96
    return Z + first / freedom + second / freedom**2


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """Return the 95% bounds of a proportion, from 0 to 1."""
    centre = (right + Z**2 / 2) / (total + Z**2)
    margin = Z * math.sqrt(right * (total - right) / total + Z**2 / 4) / (total + Z**2)
    return max(0.0, centre - margin), min(1.0, centre + margin)
