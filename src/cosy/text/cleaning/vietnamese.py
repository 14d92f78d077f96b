"""Restore the accents of Vietnamese, where only its neighbour tells what a syllable is."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from cosy.text.lexicon import without_accents

_MAX_SYLLABLES = 3
_MIN_KNOWN_SHARE, _NEARLY_ALL = 0.6, 0.9


@cache
def _words() -> dict[tuple[str, ...], list[str]]:
    """Index the listed words by their syllables in ASCII."""
    lines = files(__package__).joinpath("vietnamese.txt").read_text("utf-8").splitlines()[1:]
    words = [word.split() for word in "".join(lines).split(",")]
    return {tuple(map(without_accents, word)): word for word in reversed(words) if word}


@cache
def _syllables() -> frozenset[str]:
    return frozenset(syllable for word in _words() for syllable in word)


def listed_spellings(syllables: Sequence[str], *, is_vietnamese: bool) -> dict[int, str]:
    """Spell the syllables of listed words by their index, if the text seems to be Vietnamese."""
    lower = tuple(map(str.lower, syllables))
    known = sum(map(_syllables().__contains__, lower)) / max(1, len(lower))
    if known < _MIN_KNOWN_SHARE:
        return {}
    spellings: dict[int, str] = {}
    for size in range(_MAX_SYLLABLES, 0, -1):
        if size == 1 and not (spellings or (is_vietnamese and known >= _NEARLY_ALL)):
            break  # "do it" has only Vietnamese syllables too
        for start in range(len(lower) - size + 1):
            span = range(start, start + size)
            if (word := _words().get(lower[start : span.stop])) and spellings.keys().isdisjoint(
                span
            ):
                spellings.update(zip(span, word, strict=True))
    return {i: s.capitalize() if syllables[i][0].isupper() else s for i, s in spellings.items()}
