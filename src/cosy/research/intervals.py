"""A 95% interval for the difference between two arms, over both seeds and test rows."""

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
    """There are no bounds with one seed, or where a language's rows are all one unit."""

    mean: float
    low: float | None
    high: float | None


def independent_units(
    ids: Sequence[Sequence[Hashable]], groups: Sequence[Sequence[int]]
) -> list[Ints]:
    """For each language, each row's unit: itself, its translations, and the rest of their groups.

    Translations share an id. Where no id is shared and the languages have equally many rows,
    they are taken to share a position, which errs on the safe side.
    """
    distinct = [set(own) for own in ids]
    is_any_shared = sum(map(len, distinct)) > len(set().union(*distinct))
    if not is_any_shared and len(set(map(len, ids))) == 1:
        ids = [range(len(own)) for own in ids]
    nodes: dict[Hashable, int] = {}
    links = np.array(
        [
            [nodes.setdefault(node, len(nodes)) for node in (("id", name), (language, group))]
            for language, rows in enumerate(zip(ids, groups, strict=True))
            for name, group in zip(*rows, strict=True)
        ]
    )
    graph = coo_array((np.ones(len(links)), (links[:, 0], links[:, 1])), shape=(len(nodes),) * 2)
    units = connected_components(graph, directed=False)[1][links[:, 0]]
    return np.split(units, np.cumsum([len(own) for own in ids])[:-1])


def paired_difference(
    ours: Sequence[Floats],
    theirs: Sequence[Floats],
    units: Sequence[Ints],
    score: ScoreOfCounts = lambda means: means[..., 0],
) -> Difference:
    """Of the mean over languages, from each language's `[seeds, rows]` scores; or from its
    `[seeds, rows, counts]` and the `score` that their means give.

    Its variance has two parts (Obuchowski and Rockette 1995). The spread of the seeds' means
    shows all that changes with the seed. The luck of the test rows is shared by the seeds, so it
    is their covariance when the rows are resampled. Each part gets its own t quantile
    (Banerjee 1961), since pooling their degrees of freedom covers too little with few seeds.
    """
    ours, theirs = ([np.atleast_3d(own) for own in side] for side in (ours, theirs))
    by_seed = _by_seed(ours, score) - _by_seed(theirs, score)
    mean, seeds = float(by_seed.mean()), len(by_seed)
    if seeds < 2 or any(len(np.unique(own)) < 2 for own in units):
        return Difference(mean, None, None)
    resampled = _jackknife(ours, units, score) - _jackknife(theirs, units, score)
    count = resampled.shape[1]
    covariances = np.cov(resampled, bias=True) * (count - 1)
    of_rows = max(0.0, covariances[~np.eye(seeds, dtype=bool)].mean())
    of_seeds = by_seed.var(ddof=1) / seeds
    squared_quantiles = stdtrit([seeds - 1, count - 1], _UPPER_QUANTILE) ** 2
    reach = float(np.sqrt(squared_quantiles @ [of_seeds, of_rows]))
    return Difference(mean, mean - reach, mean + reach)


def _by_seed(counts: Sequence[Floats], score: ScoreOfCounts) -> Floats:
    return np.asarray(np.mean([score(language.mean(axis=1)) for language in counts], axis=0))


def _jackknife(counts: Sequence[Floats], units: Sequence[Ints], score: ScoreOfCounts) -> Floats:
    """`[seeds, units]`: each seed's score with one unit left out of every language."""
    present = np.unique(np.concatenate(units))
    scores = []
    for values, own in zip(counts, units, strict=True):
        places = np.searchsorted(present, own)
        sums = np.apply_along_axis(partial(np.bincount, places, minlength=len(present)), 1, values)
        rows_left = len(own) - np.bincount(places, minlength=len(present))
        scores.append(score((values.sum(axis=1, keepdims=True) - sums) / rows_left[:, None]))
    return np.asarray(np.mean(scores, axis=0))
