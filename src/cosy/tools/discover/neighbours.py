"""Find nearest neighbours by cosine, a block of rows at a time."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cosy.arrays import Floats, Ints

_BLOCK_ROWS = 256


class Neighbours(NamedTuple):
    """Both fields have the shape `[rows, neighbours]`, with the nearest first."""

    indices: Ints
    similarities: Floats

    def as_matrix(self, weights: Floats, columns: int) -> csr_array:
        """Return a sparse `[rows, columns]` matrix, with the weights at the neighbours."""
        rows, count = self.indices.shape
        values = np.broadcast_to(weights, (rows, count)).astype(np.float32).ravel()
        starts = np.arange(rows + 1) * count
        return csr_array((values, self.indices.flatten(), starts), shape=(rows, columns))


def nearest(queries: Floats, points: Floats, count: int, groups: Ints | None = None) -> Neighbours:
    """Return each query's `count` nearest points. All are unit vectors.

    Where the queries are the points, `groups` keeps those of one group from being neighbours. If
    that leaves too few, the last similarities are minus infinity.
    """
    indices, similarities = [], []
    for start in range(0, len(queries), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        block = queries[rows] @ points.T
        if groups is not None:
            block[groups[rows, None] == groups] = -np.inf
        best = np.argpartition(block, -count, axis=1)[:, -count:]
        order = np.argsort(-np.take_along_axis(block, best, axis=1), axis=1, kind="stable")
        indices.append(np.take_along_axis(best, order, axis=1))
        similarities.append(np.take_along_axis(block, indices[-1], axis=1))
    return Neighbours(np.concatenate(indices), np.concatenate(similarities))
