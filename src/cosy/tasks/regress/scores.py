"""Correlations, from -1 to 1. With a constant on either side they are 0."""

import numpy as np

from cosy.arrays import Floats


def pearson(first: Floats, second: Floats) -> float:
    return float((_standard(first) * _standard(second)).mean())


def spearman(first: Floats, second: Floats) -> float:
    return pearson(_ranks(first), _ranks(second))


def spearman_by_row(first: Floats, second: Floats) -> Floats:
    """The correlation plus each row's influence on it, so that it can be resampled as a mean.

    A row counts through its own two ranks, and through how it shifts those of all the others.
    """
    whole = spearman(first, second)
    ours, theirs = _standard(_ranks(first)), _standard(_ranks(second))
    influence = ours * theirs - whole * (ours**2 + theirs**2) / 2
    for values, own, other in ((first, ours, theirs), (second, theirs, ours)):
        influence += _sum_below(-values, other - whole * own) / (_ranks(values).std() or 1)
    result: Floats = whole + influence - influence.mean()
    return result


def _ranks(values: Floats) -> Floats:
    return _sum_below(values, np.ones(len(values)))


def _sum_below(values: Floats, weights: Floats) -> Floats:
    """For each value, the weights of all smaller ones and half of those of its equals."""
    places = np.unique(values, return_inverse=True)[1]
    sums = np.bincount(places, weights)
    result: Floats = (sums.cumsum() - sums / 2)[places]
    return result


def _standard(values: Floats) -> Floats:
    if values.min() == values.max():
        return np.zeros(len(values))
    result: Floats = (values - values.mean()) / values.std()
    return result
