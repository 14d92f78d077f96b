"""Smooth a classifier's probabilities for unlabelled rows over their nearest neighbours."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats, l2_normalize
from cosy.tasks.classify.centring import centred_by_language

_MAX_NEIGHBOURS, _ROWS_PER_NEIGHBOUR = 10, 6  # of each label, so that neighbours share one
_ROWS_PER_BLOCK = 1024


def knn_smoothed(probabilities: Floats, embeddings: Floats, langs: Sequence[str]) -> Floats:
    """Average each row's probabilities with those of its nearest rows, in any language.

    A message that is hard in one language often has a neighbour that is easy in another.
    """
    rows, labels = probabilities.shape
    if not (count := min(_MAX_NEIGHBOURS, rows // (_ROWS_PER_NEIGHBOUR * labels))):
        return probabilities
    unit, neighbour_means = l2_normalize(centred_by_language(embeddings, langs)), []
    for first in range(0, rows, _ROWS_PER_BLOCK):
        cosines = unit[first : first + _ROWS_PER_BLOCK] @ unit.T
        np.fill_diagonal(cosines[:, first:], -1)
        nearest = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        neighbour_means.append(probabilities[nearest].mean(axis=1))
    return np.asarray((probabilities + np.concatenate(neighbour_means)) / 2)
