"""Choosing which of a classifier's own guesses to learn from."""

import math
from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats

CONFIDENT_SHARE = 0.6


def most_confident(probabilities: Sequence[Floats], langs: Sequence[str]) -> list[int]:
    """The surest guesses of each language and label, so no hard one of either is starved.

    A label's count goes by its summed probability. Were it by the guesses, an unsure model's
    slight leaning to one label would grow with every round.
    """
    table, languages = np.stack(probabilities), np.array(langs)
    guesses = table.argmax(axis=1)
    kept = []
    for lang, label in set(zip(langs, guesses.tolist(), strict=True)):
        is_own = languages == lang
        count = math.ceil(CONFIDENT_SHARE * table[is_own, label].sum())
        rows = np.flatnonzero(is_own & (guesses == label))
        kept += rows[np.argsort(-table[rows, label], kind="stable")][:count].tolist()
    return sorted(kept)
