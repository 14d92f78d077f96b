"""Split a text into letters (visible graphemes), on which the parser marks word boundaries.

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

# These are the segmentation labels of a letter.
NO_BOUNDARY, WORD_START, SENTENCE_START = range(3)
# The convolutions' receptive field extends this far to each side of a letter.
CONTEXT_LETTERS = 3
UNKNOWN_LETTER = 0

_CATEGORIES = ("Lu", "Ll", "Lo", "Nd", "Po", "Pd", "Ps", "Pe", "Pi", "Pf", "Sc", "Sm", "So")
SHAPE_COUNT = (len(_CATEGORIES) + 1) * 4
_LETTER = regex.compile(r"(?![\s\p{Cc}\p{Cf}])\X")
_GAP = regex.compile(r"[\s\p{Cc}\u200b]")
_HARD_GAP = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}]|\s\s")


@dataclass(frozen=True, slots=True)
class Letters:
    """Each field has the shape `[letters]`."""

    starts: Ints
    ends: Ints
    ids: Ints
    shapes: Ints  # Unicode category, whether a gap precedes, and whether a token begins
    tokens: Ints  # the index of the token that contains the letter
    after_hard_gap: Bools  # no word contains a line break, a tab or two spaces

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
    rows = np.fromiter(_letter_features(text, alphabet), np.dtype((np.int32, 6)))
    starts, ends, ids, categories, gaps, hard_gaps = rows.T
    token_indices = np.maximum(np.searchsorted(tokens.starts, starts, side="right") - 1, 0)
    is_token_start = np.diff(token_indices, prepend=-1) != 0
    shapes = categories * 4 + gaps * 2 + is_token_start
    return Letters(starts, ends, ids, shapes, token_indices, hard_gaps.astype(bool))


def _letter_features(text: str, alphabet: Mapping[str, int]) -> Iterator[tuple[int, ...]]:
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
    """A batch concatenates letter sequences, with `CONTEXT_LETTERS` of padding after each."""

    ids: Ints
    shapes: Ints
    tokens: Ints  # rows of the batch's flat token states
    mask: Bools
    offsets: list[int]  # where each sequence begins

    @classmethod
    def join(cls, sequences: Sequence[Letters], token_shifts: Sequence[int]) -> Self:
        """Concatenate the sequences, adding `token_shifts` to their token indices."""
        padded_lengths = [len(letters) + CONTEXT_LETTERS for letters in sequences]
        offsets = np.cumsum([0, *padded_lengths]).tolist()
        size = offsets.pop()
        ids, shapes, tokens = np.zeros((3, size), np.int64)
        mask = np.zeros(size, bool)
        for letters, offset, shift in zip(sequences, offsets, token_shifts, strict=True):
            span = slice(offset, offset + len(letters))
            ids[span], shapes[span] = letters.ids, letters.shapes
            tokens[span], mask[span] = letters.tokens + shift, True
        return cls(ids, shapes, tokens, mask, offsets)
