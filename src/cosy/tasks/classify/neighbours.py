"""Improves a classifier's probabilities for unlabelled rows by what the rows say of each other."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats, l2_normalize

_MOST_NEIGHBOURS, _ROWS_PER_NEIGHBOUR = 10, 6  # of each label, so that neighbours share one
_FEWEST_ROWS_TO_CENTRE = 30
_ROWS_PER_BLOCK = 1024


def smoothed(probabilities: Floats, embeddings: Floats, langs: Sequence[str]) -> Floats:
    """Average each row's probabilities with those of its nearest rows, in any language.

    A message that is hard in one language often has a neighbour that is easy in another.
    """
    rows, labels = probabilities.shape
    if not (count := min(_MOST_NEIGHBOURS, rows // (_ROWS_PER_NEIGHBOUR * labels))):
        return probabilities
    centred = embeddings - embeddings.mean(axis=0)
    for is_own in (np.equal(langs, lang) for lang in set(langs)):
        if is_own.sum() >= _FEWEST_ROWS_TO_CENTRE:
            centred[is_own] -= centred[is_own].mean(axis=0)
    unit, around = l2_normalize(centred), []
    for first in range(0, rows, _ROWS_PER_BLOCK):
        cosines = unit[first : first + _ROWS_PER_BLOCK] @ unit.T
        np.fill_diagonal(cosines[:, first:], -1)
        nearest = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        around.append(probabilities[nearest].mean(axis=1))
    result: Floats = (probabilities + np.concatenate(around)) / 2
    return result
