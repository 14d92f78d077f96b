"""The words of a batch's pairs of texts, as word matching reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosy.arrays import Ints, padded
from cosy.text.features import NO_HEAD, NO_WORD, Features
from cosy.text.tokens import Tokenizer


class PairWords(NamedTuple):
    """Each field is `[batch, tokens]`."""

    texts: Ints  # 1 or 2; and 0 for a token with no word
    words: Ints
    heads: Ints


def pair_words(rows: Sequence[Features], tokenizer: Tokenizer) -> PairWords:
    """A row with no syntax has the words that its tokens spell, and no heads."""
    texts, words, heads = [], [], []
    for row in rows:
        if row.syntax is None:
            words.append(_spelled_words(row, tokenizer))
            heads.append(np.full(len(row), NO_HEAD))
        else:
            words.append(row.syntax.words)
            heads.append(row.syntax.heads)
        text = np.searchsorted(row.frame.offsets, np.arange(len(row)), side="right")
        texts.append(text * (words[-1] != NO_WORD))
    return PairWords(padded(texts), padded(words, NO_WORD), padded(heads, NO_HEAD))


def _spelled_words(row: Features, tokenizer: Tokenizer) -> Ints:
    ids = row.frame.ids
    opens_word = ~tokenizer.continues_word(ids)
    opens_word[[offset for offset in row.frame.offsets if offset < len(ids)]] = True
    return np.where(tokenizer.is_special(ids), NO_WORD, opens_word.cumsum())
