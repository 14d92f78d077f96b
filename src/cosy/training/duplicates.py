"""Finds rows that say the same thing, which must lie on one side of a split."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from cosy.arrays import Floats, l2_normalize
from cosy.tasks.examples import Example
from cosy.text.language_guess import fill_missing_languages

_SAME_MEANING = 0.95  # the cosine of two centred embeddings


def groups_by_position(
    files: Sequence[Sequence[Example[Any]]], strata: Sequence[Sequence[str]]
) -> dict[str, str]:
    """Map each row's group to its original's, where one file translates another row by row."""
    originals: dict[tuple[str, ...], Sequence[Example[Any]]] = {}
    groups = {}
    for rows, labels in zip(files, strata, strict=True):
        for row, original in zip(rows, originals.setdefault(tuple(labels), rows), strict=True):
            if row.lang != original.lang:
                groups[row.group] = original.group
    return groups


def groups_by_meaning(
    rows: Sequence[Example[Any]], strata: Sequence[str], embeddings: Floats
) -> list[Hashable]:
    """Return a group for each row, which it shares with its near-duplicates and translations.

    A translation is a row of the same label in another language, of which each is the other's
    nearest. To take two rows for translations wrongly only makes an estimate more cautious.
    """
    langs = np.array(
        fill_missing_languages([row.lang for row in rows], [row.texts[0] for row in rows])
    )
    centred = embeddings - embeddings.mean(axis=0)
    parents: dict[str, str] = {row.group: row.group for row in rows}

    def root(group: str) -> str:
        while parents[group] != group:
            group = parents[group]
        return group

    members = defaultdict(list)
    for index, stratum in enumerate(strata):
        members[stratum].append(index)
    for indices in map(np.array, members.values()):
        for first, second in indices[_alike(l2_normalize(centred[indices]), langs[indices])]:
            parents[root(rows[first].group)] = root(rows[second].group)
    return [root(row.group) for row in rows]


def _alike(unit: Floats, langs: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Return `[pairs, 2]` indices."""
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -1)
    nearest = cosines.argmax(axis=1)
    pairs = [(row, nearest[row]) for row in np.flatnonzero(cosines.max(axis=1) >= _SAME_MEANING)]
    for one, other in combinations([np.flatnonzero(langs == code) for code in np.unique(langs)], 2):
        across = cosines[np.ix_(one, other)]
        forth, back = across.argmax(axis=1), across.argmax(axis=0)
        mutual = np.flatnonzero(back[forth] == np.arange(len(one)))
        pairs += zip(one[mutual], other[forth[mutual]], strict=True)
    return np.array(pairs, int).reshape(-1, 2)
