"""Collate the words of text pairs for word matching."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosy.arrays import Ints, padded
from cosy.text.features import NO_HEAD, NO_WORD, Features
from cosy.text.tokens import Tokenizer


class PairWords(NamedTuple):
    """Each field has the shape `[batch, tokens]`."""

    texts: Ints  # 1 or 2, or 0 for a token with no word
    words: Ints
    heads: Ints


def pair_words(rows: Sequence[Features], tokenizer: Tokenizer) -> PairWords:
    """Collate each token's word. With no syntax, words come from subwords and have no heads."""
    texts, words, heads = [], [], []
    for row in rows:
        if row.syntax is None:
            words.append(_words_from_subwords(row, tokenizer))
            heads.append(np.full(len(row), NO_HEAD))
        else:
            words.append(row.syntax.words)
            heads.append(row.syntax.heads)
        text = np.searchsorted(row.frame.offsets, np.arange(len(row)), side="right")
        texts.append(text * (words[-1] != NO_WORD))
    return PairWords(padded(texts), padded(words, NO_WORD), padded(heads, NO_HEAD))


def _words_from_subwords(row: Features, tokenizer: Tokenizer) -> Ints:
    ids = row.frame.ids
    starts_word = ~tokenizer.continues_word(ids)
    starts_word[[offset for offset in row.frame.offsets if offset < len(ids)]] = True
    return np.where(tokenizer.is_special(ids), NO_WORD, starts_word.cumsum())
