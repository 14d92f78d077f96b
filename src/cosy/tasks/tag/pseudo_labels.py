"""Choosing which of a tagger's own guesses to learn from."""

from collections.abc import Sequence

import numpy as np

from cosy.arrays import Floats, Ints
from cosy.tasks.tag.tags import NO_TARGET, kind_of, kind_probabilities

SURE = 0.9


def confident_tags(
    tags: Sequence[Ints], probabilities: Sequence[Floats], langs: Sequence[str]
) -> list[Ints]:
    """Each row's tags, with no target where the model is unsure of a token's kind.

    The surer half of each language's tokens of each kind stays. Else a weak model, which is sure
    only of what lies outside the spans, would teach itself to find none.
    """
    sureness = np.concatenate(
        [
            kind_probabilities(own)[np.arange(len(row)), kind_of(row)]
            for row, own in zip(tags, probabilities, strict=True)
        ]
    )
    lengths, joined = list(map(len, tags)), np.concatenate(tags)
    kinds = kind_of(joined)
    languages = np.repeat(np.unique(langs, return_inverse=True)[1], lengths)
    groups = np.where(joined == NO_TARGET, -1, languages * (kinds.max() + 1) + kinds)
    for group in np.unique(groups):
        own = groups == group
        joined[own & (sureness < min(SURE, np.median(sureness[own])))] = NO_TARGET
    return np.split(joined, np.cumsum(lengths)[:-1])
