"""Letters: the visible graphemes of a text, among which the built-in parser finds words.

An encoder's token can hold the end of one word and the start of the next (`).`, or two
Chinese words), so word boundaries cannot be marked on tokens.
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import regex

from cosy.arrays import Bools, Ints
from cosy.text.tokens import Tokens

# What a letter opens.
NOTHING, WORD_START, SENTENCE_START = range(3)
# How far to each side the network looks when it classifies a letter.
REACH = 3
UNKNOWN_LETTER = 0

_CATEGORIES = ("Lu", "Ll", "Lo", "Nd", "Po", "Pd", "Ps", "Pe", "Pi", "Pf", "Sc", "Sm", "So")
SHAPE_COUNT = (len(_CATEGORIES) + 1) * 4
_LETTER = regex.compile(r"(?![\s\p{Cc}\p{Cf}])\X")
_GAP = regex.compile(r"[\s\p{Cc}\u200b]")
_HARD_GAP = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}]|\s\s")


@dataclass(frozen=True, slots=True)
class Letters:
    """Each field is `[letters]`."""

    starts: Ints
    ends: Ints
    ids: Ints
    shapes: Ints  # Unicode category, whether a gap precedes, and whether a token begins
    tokens: Ints  # the token that holds the letter
    after_hard_gap: Bools  # no word holds a line break, a tab or two spaces

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(
            self.starts[part],
            self.ends[part],
            self.ids[part],
            self.shapes[part],
            self.tokens[part],
            self.after_hard_gap[part],
        )


def graphemes(text: str) -> list[str]:
    return [unicodedata.normalize("NFC", letter) for letter in _LETTER.findall(text)]


def find_letters(text: str, tokens: Tokens, alphabet: Mapping[str, int]) -> Letters:
    rows = np.fromiter(_describe_letters(text, alphabet), np.dtype((np.int32, 6)))
    starts, ends, ids, categories, gaps, hard_gaps = rows.T
    holders = np.maximum(np.searchsorted(tokens.starts, starts, side="right") - 1, 0)
    opens_token = np.diff(holders, prepend=-1) != 0
    shapes = categories * 4 + gaps * 2 + opens_token
    return Letters(starts, ends, ids, shapes, holders, hard_gaps.astype(bool))


def _describe_letters(text: str, alphabet: Mapping[str, int]) -> Iterator[tuple[int, ...]]:
    previous_end = 0
    for match in _LETTER.finditer(text):
        start, end = match.span()
        between = text[previous_end:start]
        letter = unicodedata.normalize("NFC", match[0])
        category = unicodedata.category(letter[0])
        yield (
            start,
            end,
            alphabet.get(letter, UNKNOWN_LETTER),
            _CATEGORIES.index(category) if category in _CATEGORIES else len(_CATEGORIES),
            previous_end == 0 or (bool(between) and bool(_GAP.search(between))),
            bool(between) and bool(_HARD_GAP.search(between)),
        )
        previous_end = end


@dataclass(frozen=True, slots=True)
class LetterBatch:
    """Several runs of letters end to end, with `REACH` masked places after each."""

    ids: Ints
    shapes: Ints
    tokens: Ints  # rows of the batch's flat token states
    mask: Bools
    offsets: list[int]  # where each run begins

    @classmethod
    def join(cls, runs: Sequence[Letters], token_shifts: Sequence[int]) -> Self:
        """`token_shifts` is what to add to each run's token indices."""
        offsets = np.cumsum([0] + [len(run) + REACH for run in runs]).tolist()
        size = offsets.pop()
        ids, shapes, tokens = np.zeros((3, size), np.int64)
        mask = np.zeros(size, bool)
        for run, offset, shift in zip(runs, offsets, token_shifts, strict=True):
            place = slice(offset, offset + len(run))
            ids[place], shapes[place], tokens[place] = run.ids, run.shapes, run.tokens + shift
            mask[place] = True
        return cls(ids, shapes, tokens, mask, offsets)
