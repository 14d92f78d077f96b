"""Choosing which of a classifier's own guesses to learn from."""

from collections import defaultdict
from collections.abc import Sequence

from cosy.arrays import Floats

SUREST_SHARE = 0.6


def surest(probabilities: Sequence[Floats], langs: Sequence[str]) -> list[int]:
    """A share of each language's guesses of each label, so no hard one of either is starved."""
    groups = defaultdict(list)
    for at, (own, lang) in enumerate(zip(probabilities, langs, strict=True)):
        groups[lang, int(own.argmax())].append(at)
    kept = []
    for group in groups.values():
        group.sort(key=lambda at: probabilities[at].max())
        kept += group[int((1 - SUREST_SHARE) * (len(group) - 1)) :]
    return sorted(kept)
