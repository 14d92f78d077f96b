"""Predict each row from all the rows outside its group.

These models can leave one group out in closed form. Five folds would hide a fifth of the rows,
which costs much when a label has only a few.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from cosy.arrays import Floats, Ints
from cosy.tasks.examples import Examples
from cosy.training.duplicates import near_duplicate_groups

_CELLS_PER_BLOCK = 20_000_000
_MAX_ROWS_TO_COMPARE = 5000  # when looking for duplicates, which takes their square in memory
_NEIGHBOUR_TEMPERATURE = 0.1


def row_blocks(count: int) -> Iterator[slice]:
    """Yield runs of rows that are short enough to compare with all `count` rows at once."""
    size = max(1, _CELLS_PER_BLOCK // count)
    return (slice(first, first + size) for first in range(0, count, size))


def duplicate_groups(rows: Examples, answers: Sequence[str], features: Floats) -> list[Hashable]:
    """Group the copies and translations of a row, which would otherwise vouch for its label."""
    seen, strata = Counter[str](), []
    for answer in answers:
        strata.append(f"{seen[answer] // _MAX_ROWS_TO_COMPARE} {answer}")
        seen[answer] += 1
    return near_duplicate_groups(rows, strata, features)


class HeldOut:
    """Each method takes `[rows, outputs]` targets, and returns scores of the same shape."""

    def __init__(self, features: Floats, groups: Sequence[Hashable]) -> None:
        ids = {group: index for index, group in enumerate(dict.fromkeys(groups))}
        self._features, self._groups = features, np.array([ids[group] for group in groups])
        order = np.argsort(self._groups, kind="stable")
        self._members: list[Ints] = np.split(order, np.bincount(self._groups).cumsum()[:-1])

    def counts(self, targets: Floats) -> Floats:
        """Return how many rows outside the row's group have each label."""
        own = np.stack([targets[rows].sum(axis=0) for rows in self._members])
        return np.asarray(targets.sum(axis=0) - own[self._groups])

    def mean_cosines(self, targets: Floats) -> Floats:
        """Return the cosine with the mean of each label's rows, or 0 if it has none."""
        sums, cosines = targets.T @ self._features, np.zeros_like(targets)
        products, norms = self._features @ sums.T, np.linalg.norm(sums, axis=1)
        for rows in self._members:
            labels = np.flatnonzero(targets[rows].any(axis=0))
            rest = sums[labels] - targets[rows][:, labels].T @ self._features[rows]
            cosines[rows] = products[rows] / (norms + 1e-3)
            rest /= np.linalg.norm(rest, axis=1, keepdims=True) + 1e-3
            cosines[np.ix_(rows, labels)] = self._features[rows] @ rest.T
        return cosines

    def neighbour_votes(self, targets: Floats) -> Floats:
        """Return the mean target of the other rows, in which the nearest count by far the most."""
        votes = np.zeros_like(targets)
        for block in row_blocks(len(targets)):
            cosines = np.minimum(self._features[block] @ self._features.T, 2)
            weights = np.exp(cosines / _NEIGHBOUR_TEMPERATURE)
            weights[self._groups[block, None] == self._groups] = 0
            votes[block] = weights @ targets / (weights.sum(axis=1, keepdims=True) + 1e-20)
        return votes

    def ridge(self, targets: Floats, penalty: float, weights: Floats | None = None) -> Floats:
        """Return a ridge regression's predictions, by the block form of the PRESS residuals."""
        scale = np.float32(1) if weights is None else np.sqrt(weights)[:, None]
        features = self._features
        if len(features) < features.shape[1]:  # a rotation onto the rows' own span saves time
            features = np.asarray(np.linalg.qr(features.T, mode="r")).T
        inputs = scale * np.pad(features, ((0, 0), (0, 1)), constant_values=1)
        targets, gram = scale * targets, inputs.T @ inputs + penalty * np.eye(inputs.shape[1])
        solved = inputs @ np.linalg.inv(gram).astype(np.float32)
        moments = inputs.T @ targets
        residuals = targets - solved @ moments
        for rows in self._members:
            own = inputs[rows]
            if len(rows) <= len(gram):
                leverage = solved[rows] @ own.T
                residuals[rows] = np.linalg.solve(np.eye(len(rows)) - leverage, residuals[rows])
            else:  # refitting is cheaper for so large a group
                refitted = np.linalg.solve(gram - own.T @ own, moments - own.T @ targets[rows])
                residuals[rows] = targets[rows] - own @ refitted
        return np.asarray((targets - residuals) / scale)
