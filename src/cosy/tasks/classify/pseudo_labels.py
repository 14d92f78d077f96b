"""Select the pseudo-labels that a classifier should learn from."""

import math
from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats

_KEPT_FRACTION = 0.6


def most_confident(probabilities: Sequence[Floats], langs: Sequence[str]) -> list[int]:
    """Return the most confident rows of each language and label, so that none is left out.

    A label's quota follows its summed probability. If it followed the predicted labels, an
    uncertain model's slight bias towards one label would grow with every round.
    """
    table, languages = np.stack(probabilities), np.array(langs)
    predicted = table.argmax(axis=1)
    kept = []
    for lang, label in set(zip(langs, predicted.tolist(), strict=True)):
        in_language = languages == lang
        count = math.ceil(_KEPT_FRACTION * table[in_language, label].sum())
        rows = np.flatnonzero(in_language & (predicted == label))
        kept += rows[np.argsort(-table[rows, label], kind="stable")][:count].tolist()
    return sorted(kept)
