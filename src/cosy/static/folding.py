"""Turn a batch of texts into one array of symbols, with no Python step for each text.

Each character is decomposed and folded alone, so every Unicode form of a text gives the same
symbols, and so do its capitals and its spelling without accents.
"""

import sys
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from cosy.arrays import Ints, padded
from cosy.text.cleaning.characters import normalise_characters
from cosy.text.cleaning.offsets import CleanText
from cosy.text.lexicon import without_accents

Codes = NDArray[np.uint32]
Cleaning = bool | Literal["characters"]

# In a table of what each code point becomes, 0 means that it has not been looked at yet.
_NEW, _EXPANDS, _DROPPED, _BOUNDARY, _SPACE = 0, 1, 2, 3, ord(" ")
_LETTER = regex.compile(r"[\p{L}\p{M}]")
_ACCENT = regex.compile(r"[\u0300-\u036f]")  # the vowels of Indic scripts are marks too, and stay
_MUTE_PUNCTUATION = regex.compile(r"(?![?!؟])\p{P}")
_MIN_SIGN_COUNT = 2


class Joined(NamedTuple):
    """Holds the texts' code points or symbols, with a space before, between and after them."""

    codes: Codes
    bounds: Ints  # `[texts + 1]` positions of those spaces

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        bounds = np.zeros(len(texts) + 1, np.intp)
        np.cumsum(np.fromiter(map(len, texts), np.intp, len(texts)) + 1, out=bounds[1:])
        # NumPy copies a string's code points, including the lone surrogates that codecs refuse.
        return cls(np.array([" ".join(["", *texts, ""]) or " "]).view(np.uint32), bounds)

    @property
    def lengths(self) -> Ints:
        """Return each text's length, with the space before it."""
        return np.diff(self.bounds)

    def texts_with(self, characters: str) -> Ints:
        """Return the indices of the texts that have any of these characters, with repeats."""
        positions = [np.flatnonzero(self.codes == ord(character)) for character in characters]
        return np.searchsorted(self.bounds, np.concatenate(positions)) - 1


class Folder:
    """A folder keeps letters and the given signs. Any other character only separates words."""

    def __init__(self, cleaning: Cleaning, signs: str) -> None:
        self.cleaning, self.signs = cleaning, signs
        self._symbols = np.zeros(sys.maxunicode + 1, np.uint32)
        self._expansions: dict[int, Ints] = {}

    @classmethod
    def fitted(cls, cleaning: Cleaning, texts: Sequence[str]) -> Self:
        """Keep the digits, emoji and other signs that recur in the texts."""
        counts, signs = np.bincount(Joined.of(texts).codes), Counter[str]()
        for code in np.flatnonzero(counts).tolist():
            for symbol in _folded(chr(code), cleaning):
                is_mute = cleaning is True and _MUTE_PUNCTUATION.match(symbol)
                if symbol.isprintable() and not (is_mute or _LETTER.match(symbol)):
                    signs[symbol] += int(counts[code])
        return cls(cleaning, "".join(sorted(s for s in signs if signs[s] >= _MIN_SIGN_COUNT)))

    def __call__(self, texts: Joined) -> Joined:
        """Return the texts' symbols, with one space between words and none at either end."""
        symbols = self._symbols.take(texts.codes.astype(np.intp), mode="wrap")
        if symbols.min() == _NEW:
            self._learn(np.unique(texts.codes[symbols == _NEW]))
            symbols = self._symbols.take(texts.codes)
        symbols[texts.bounds] = _BOUNDARY
        if len(positions := np.flatnonzero(symbols == _EXPANDS)):
            symbols = self._expanded(symbols, positions, texts.codes[positions])
        symbols = _without(symbols, symbols == _DROPPED)
        symbols = _without(symbols, (symbols == _SPACE) & np.roll(symbols <= _SPACE, 1))
        symbols = _without(symbols, (symbols == _SPACE) & np.roll(symbols == _BOUNDARY, -1))
        symbols[bounds := np.flatnonzero(symbols == _BOUNDARY)] = _SPACE
        return Joined(symbols, bounds)

    def _learn(self, codes: Codes) -> None:
        """Fill in the table. Threads may do so at once, since they write the same values."""
        for code in codes.tolist():
            folded = _folded(chr(code), self.cleaning)
            symbols = [ord(s) if _LETTER.match(s) or s in self.signs else _SPACE for s in folded]
            if len(symbols) > 1:
                self._expansions[code], symbols = np.array(symbols), [_EXPANDS]
            self._symbols[code] = symbols[0] if symbols else _DROPPED

    def _expanded(self, symbols: Codes, positions: Ints, codes: Codes) -> Codes:
        distinct, inverse = np.unique(codes, return_inverse=True)
        parts = padded([self._expansions[code] for code in distinct.tolist()], _DROPPED)[inverse]
        symbols[positions], is_later = parts[:, 0], parts[:, 1:] != _DROPPED
        return np.insert(
            symbols, positions.repeat(is_later.sum(axis=1)) + 1, parts[:, 1:][is_later]
        )


def _without(symbols: Codes, unwanted: NDArray[np.bool_]) -> Codes:
    return symbols[~unwanted] if unwanted.any() else symbols


def _folded(character: str, cleaning: Cleaning) -> str:
    if not cleaning:
        return character
    text = unicodedata.normalize("NFKD", character)
    if cleaning is True:
        text = unicodedata.normalize("NFKD", text.casefold())
        text = "".join(without_accents(s) if s.isalpha() else s for s in _ACCENT.sub("", text))
    return "".join(normalise_characters(CleanText(symbol)).text for symbol in text)
