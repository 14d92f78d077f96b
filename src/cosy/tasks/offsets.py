"""Offsets as other tools count them, and finding a phrase whose offset is wrong."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

from cosy.text.tokens import WORD_LETTER

CHARACTERS = "characters"
# Other ways to count, each with what it counts differently.
_COUNTINGS = {
    "UTF-16 units": re.compile("[\U00010000-\U0010ffff]"),
    "characters, with one for a line ending": re.compile("\r\n"),
    "UTF-16 units, with one for a line ending": re.compile("[\U00010000-\U0010ffff]|\r\n"),
}
# An offset this near to one occurrence of a phrase, and to no other, points at it.
_NEAR = 8

Counting = Callable[[int], int]  # from a tool's offset to ours


def countings(text: str) -> dict[str, Counting]:
    """Those that differ in this text, ours first. Browsers count an emoji as two."""
    found: dict[str, Counting] = {CHARACTERS: int}
    seen: list[list[int]] = [[]]
    for name, uneven in _COUNTINGS.items():
        theirs, shifts = [], [0]
        for match in uneven.finditer(text):
            theirs.append(match.start() - shifts[-1])
            shifts.append(shifts[-1] + (1 if match[0] == "\r\n" else -1))
        if theirs not in seen:
            seen.append(theirs)
            found[name] = partial(_shifted, theirs, shifts)
    return found


def _shifted(theirs: list[int], shifts: list[int], offset: int) -> int:
    return offset + shifts[bisect_left(theirs, offset)]


def is_inside_a_word(text: str, at: int) -> bool:
    """Never in a script that has no spaces."""
    return 0 < at < len(text) and all(WORD_LETTER.match(text, place) for place in (at - 1, at))


def located(phrase: str, text: str, start: int | None) -> list[tuple[int, int]]:
    """Where it may be meant to lie: one place if that is clear. Its case and spaces may differ."""
    patterns = re.escape(phrase), "(?i:" + r"\s+".join(map(re.escape, phrase.split())) + ")"
    starts = [] if start is None else [count(start) for count in countings(text).values()]
    for pattern in patterns:
        for at in starts:
            if match := re.compile(pattern).match(text, min(at, len(text))):
                return [match.span()]
    for pattern in patterns:
        places = [match.span(1) for match in re.finditer(f"(?=({pattern}))", text)]
        whole = [own for own in places if not any(is_inside_a_word(text, at) for at in own)]
        near = [own for own in whole if any(abs(own[0] - at) <= _NEAR for at in starts)]
        if whole:
            return near if len(near) == 1 else whole
    return []
