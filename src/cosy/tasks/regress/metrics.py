"""Score a regressor. A correlation with a constant on either side is 0."""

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
        return [abs(e.gold - row["value"]) <= self.state.range / 10 for e, row in rows]

    def counts(self, rows: Scored[float]) -> Floats:
        return 100 * spearman_by_row(*_golds_and_values(rows))[:, None]

    def baselines(self, examples: Sequence[Example[float]]) -> list[list[Prediction]]:
        return [[{"value": self.state.mean}] * len(examples)]


def _golds_and_values(rows: Scored[float]) -> Floats:
    return np.array([(example.gold, prediction["value"]) for example, prediction in rows], float).T


def pearson(first: Floats, second: Floats) -> float:
    return float((_standardise(first) * _standardise(second)).mean())


def spearman(first: Floats, second: Floats) -> float:
    return pearson(_ranks(first), _ranks(second))


def spearman_by_row(first: Floats, second: Floats) -> Floats:
    """Return the correlation plus each row's influence, so that it can be resampled as a mean.

    A row has influence through its own two ranks, and through how it shifts those of the others.
    """
    rho = spearman(first, second)
    first_z, second_z = _standardise(_ranks(first)), _standardise(_ranks(second))
    influence = first_z * second_z - rho * (first_z**2 + second_z**2) / 2
    for values, z, other_z in ((first, first_z, second_z), (second, second_z, first_z)):
        influence += _sum_below(-values, other_z - rho * z) / (_ranks(values).std() or 1)
    return np.asarray(rho + influence - influence.mean())


def _ranks(values: Floats) -> Floats:
    return _sum_below(values, np.ones(len(values)))


def _sum_below(values: Floats, weights: Floats) -> Floats:
    """Sum, for each value, the weights of all smaller values and half those of equal ones."""
    indices = np.unique(values, return_inverse=True)[1]
    sums = np.bincount(indices, weights)
    return np.asarray(sums.cumsum() - sums / 2)[indices]


def _standardise(values: Floats) -> Floats:
    if values.min() == values.max():
        return np.zeros(len(values))
    return np.asarray((values - values.mean()) / values.std())
