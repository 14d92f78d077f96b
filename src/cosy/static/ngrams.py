"""Hash the character n-grams of a whole batch at once, and find them in a vocabulary."""

from collections.abc import Iterator
from functools import reduce
from typing import Self

import numpy as np

from cosy.static.folding import Codes, Joined

ORDERS = 4  # longer n-grams gained nothing on dev rows

_MULTIPLIER = np.uint32(0x9E3779B1)  # Fibonacci hashing, which mixes the top bits best
_SLOTS_PER_NGRAM = 8
_MIN_COUNT = 2


def _hashes(text: Joined) -> Iterator[tuple[Codes, np.ndarray]]:
    """For each order, yield each position's hash, and the positions where it leaves its text."""
    symbols = np.concatenate([text.codes, np.zeros(ORDERS, np.uint32)])
    keys = np.zeros(len(text.codes), np.uint32)
    for order in range(ORDERS):
        keys = keys + symbols[order : order + len(keys)]
        keys *= _MULTIPLIER
        crossing = (text.bounds[1:, None] - np.arange(1, order)).ravel()
        yield keys, np.append(crossing[crossing >= 0], len(keys) - 1)


class Vocabulary:
    """Numbers n-grams from the longest, so the longest match at a position has the lowest id.

    A hash's top bits choose its slot, which holds its other bits above its id. No two n-grams
    share a slot, so a lookup is one read. An unknown n-gram has the id `len(vocabulary)`.
    """

    def __init__(self, keys: Codes, bits: int) -> None:
        self.keys, self.bits = keys, bits
        self._slots = np.full(1 << bits, len(keys), np.uint32)
        self._slots[keys >> (32 - bits)] = (keys << bits) | np.arange(len(keys), dtype=np.uint32)

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def fitted(cls, text: Joined, limit: int) -> Self:
        """Keep the commonest n-grams. Of two that need the same slot, the rarer is left out."""
        found = [np.unique(np.delete(*order), return_counts=True) for order in _hashes(text)]
        keys, counts = map(np.concatenate, zip(*found, strict=True))
        orders = np.repeat(np.arange(ORDERS), [len(distinct) for distinct, _ in found])
        ranked = np.argsort(-counts, kind="stable")[: min(limit, (counts >= _MIN_COUNT).sum())]
        bits = max(16, (_SLOTS_PER_NGRAM * len(ranked)).bit_length())
        kept = ranked[np.sort(np.unique(keys[ranked] >> (32 - bits), return_index=True)[1])]
        return cls(keys[kept[np.argsort(-orders[kept], kind="stable")]], bits)

    def _matches(self, text: Joined) -> Iterator[Codes]:
        """For each order, yield each position's id, or some larger number if it has none."""
        for keys, outside in _hashes(text):
            slots = (keys >> (32 - self.bits)).astype(np.intp)
            ids = self._slots.take(slots, mode="wrap")  # the default mode checks each index first
            ids ^= keys << self.bits
            ids[outside] = len(self)
            yield ids

    def ids(self, text: Joined) -> Codes:
        """Return `[orders, positions]` ids, from the unigrams on."""
        return np.minimum(np.stack(list(self._matches(text))), len(self))

    def longest(self, text: Joined) -> Codes:
        """Return the id of the longest known n-gram that starts at each position."""
        return np.minimum(reduce(np.minimum, self._matches(text)), len(self))
