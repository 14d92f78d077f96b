"""Scores a regressor. A correlation with a constant on either side is 0."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats
from cosy.tasks.examples import Example, Prediction
from cosy.tasks.metrics import Metrics, Scored
from cosy.tasks.regress.schema import RegressState


class RegressMetrics(Metrics[float]):
    state: RegressState
    names = ("spearman", "pearson", "mae")
    main = "spearman"
    errors = ("mae",)

    def score(self, rows: Scored[float]) -> dict[str, float]:
        golds, values = _golds_and_values(rows)
        return {
            "spearman": 100 * spearman(golds, values),
            "pearson": 100 * pearson(golds, values),
            "mae": float(np.abs(golds - values).mean()),
        }

    def are_right(self, rows: Scored[float]) -> list[bool]:
        """Count a value as right if it is off by at most a tenth of the training range."""
        return [abs(e.gold - found["value"]) <= self.state.range / 10 for e, found in rows]

    def counts(self, rows: Scored[float]) -> Floats:
        return 100 * spearman_by_row(*_golds_and_values(rows))[:, None]

    def baselines(self, examples: Sequence[Example[float]]) -> list[list[Prediction]]:
        return [[{"value": self.state.mean}] * len(examples)]


def _golds_and_values(rows: Scored[float]) -> Floats:
    return np.array([(example.gold, prediction["value"]) for example, prediction in rows], float).T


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
