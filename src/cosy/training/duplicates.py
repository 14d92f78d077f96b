"""Find near-duplicates and translations, so that they stay on one side of a split."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from cosy.arrays import Floats, l2_normalize
from cosy.tasks.examples import Examples
from cosy.text.language_guess import fill_missing_languages
from cosy.training.pool import indices_by_value

_MIN_COSINE = 0.95  # between the centred embeddings of near-duplicates


def groups_by_position(
    files: Sequence[Examples], strata: Sequence[Sequence[str]]
) -> dict[str, str]:
    """Map each row's group to its original's, where one file translates another row by row."""
    originals: dict[tuple[str, ...], Examples] = {}
    groups = {}
    for rows, labels in zip(files, strata, strict=True):
        for row, original in zip(rows, originals.setdefault(tuple(labels), rows), strict=True):
            if row.lang != original.lang:
                groups[row.group] = original.group
    return groups


def near_duplicate_groups(
    rows: Examples, strata: Sequence[str], embeddings: Floats
) -> list[Hashable]:
    """Return a group for each row, which it shares with its near-duplicates and translations.

    Translations are mutual nearest neighbours with the same label in different languages.
    A false match only makes an estimate more conservative.
    """
    texts = [row.texts[0] for row in rows]
    langs = np.array(fill_missing_languages([row.lang for row in rows], texts))
    centred = embeddings - embeddings.mean(axis=0)
    parents: dict[str, str] = {row.group: row.group for row in rows}

    def root(group: str) -> str:
        while parents[group] != group:
            group = parents[group]
        return group

    for indices in map(np.array, indices_by_value(strata).values()):
        pairs = _similar_pairs(l2_normalize(centred[indices]), langs[indices])
        for first, second in indices[pairs]:
            parents[root(rows[first].group)] = root(rows[second].group)
    return [root(row.group) for row in rows]


def _similar_pairs(embeddings: Floats, langs: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Return the `[pairs, 2]` indices of near-duplicates and of likely translations."""
    cosines = embeddings @ embeddings.T
    np.fill_diagonal(cosines, -1)
    nearest = cosines.argmax(axis=1)
    pairs = [(row, nearest[row]) for row in np.flatnonzero(cosines.max(axis=1) >= _MIN_COSINE)]
    for one, other in combinations([np.flatnonzero(langs == code) for code in np.unique(langs)], 2):
        across = cosines[np.ix_(one, other)]
        forward, backward = across.argmax(axis=1), across.argmax(axis=0)
        mutual = np.flatnonzero(backward[forward] == np.arange(len(one)))
        pairs += zip(one[mutual], other[forward[mutual]], strict=True)
    return np.array(pairs, int).reshape(-1, 2)
