"""Convert the offsets of other tools, and find a phrase whose offset is wrong."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

from cosy.text.tokens import WORD_LETTER

CHARACTERS = "characters"
# Each other unit has a pattern for what it counts differently. Browsers count an emoji as two.
_UNITS = {
    "UTF-16 units": re.compile("[\U00010000-\U0010ffff]"),
    "characters, with one for a line ending": re.compile("\r\n"),
    "UTF-16 units, with one for a line ending": re.compile("[\U00010000-\U0010ffff]|\r\n"),
}
# An offset this close to exactly one occurrence of a phrase is taken to mean that one.
_MAX_DISTANCE = 8

OffsetConverter = Callable[[int], int]  # from a tool's offset to a character offset


def offset_converters(text: str) -> dict[str, OffsetConverter]:
    """Return a converter for each unit that differs in this text, with characters first."""
    converters: dict[str, OffsetConverter] = {CHARACTERS: int}
    seen: list[list[int]] = [[]]
    for name, pattern in _UNITS.items():
        positions, shifts = [], [0]
        for match in pattern.finditer(text):
            positions.append(match.start() - shifts[-1])
            shifts.append(shifts[-1] + (1 if match[0] == "\r\n" else -1))
        if positions not in seen:
            seen.append(positions)
            converters[name] = partial(_shifted, positions, shifts)
    return converters


def _shifted(positions: list[int], shifts: list[int], offset: int) -> int:
    return offset + shifts[bisect_left(positions, offset)]


def is_inside_a_word(text: str, offset: int) -> bool:
    """Tell whether an offset splits a word. It never does in a script without spaces."""
    return 0 < offset < len(text) and all(WORD_LETTER.match(text, i) for i in (offset - 1, offset))


def located(phrase: str, text: str, start: int | None) -> list[tuple[int, int]]:
    """Return a phrase's candidate spans, or just one if it is clear. Case and spaces may differ."""
    patterns = re.escape(phrase), "(?i:" + r"\s+".join(map(re.escape, phrase.split())) + ")"
    starts = [] if start is None else [unit(start) for unit in offset_converters(text).values()]
    for pattern in patterns:
        for offset in starts:
            if match := re.compile(pattern).match(text, min(offset, len(text))):
                return [match.span()]
    for pattern in patterns:
        spans = [match.span(1) for match in re.finditer(f"(?=({pattern}))", text)]
        whole = [span for span in spans if not any(is_inside_a_word(text, i) for i in span)]
        near = [span for span in whole if any(abs(span[0] - i) <= _MAX_DISTANCE for i in starts)]
        if whole:
            return near if len(near) == 1 else whole
    return []
