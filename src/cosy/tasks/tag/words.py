"""Find the word boundaries at which a span may start and end."""

from typing import NamedTuple

import numpy as np
import regex

from cosy.arrays import Bools, Ints
from cosy.text.features import NO_WORD
from cosy.text.tokens import WORD_LETTER

_SPACE = regex.compile(r"[\s\u200b]")
_MARK = regex.compile(r"\p{M}")
# As in `7:30`, `3.5`, `o'clock` and `e-mail`.
_JOINED = regex.compile(r"\d[.,:/]\d|\w['’-]\w")


class Words(NamedTuple):
    """Words are runs of tokens that no span splits. Each field has the shape `[words]`."""

    firsts: Ints  # the index of each word's first token
    is_attached: Bools  # to the word before, so that a boundary between them is penalised


def find_words(text: str, starts: Ints, ends: Ints, parsed: Ints | None) -> Words:
    """Group visible tokens into words, using the parser's word for each token if it is given.

    Without a parser, each token of a script that has no spaces is its own word.
    """
    firsts, attached = [0], [False]
    for token, (end, start) in enumerate(zip(ends.tolist(), starts[1:].tolist(), strict=False), 1):
        touches = not _SPACE.search(text, end, max(start, end))
        are_letters = WORD_LETTER.match(text, end - 1) and WORD_LETTER.match(text, start)
        if start < end or (touches and (are_letters or _MARK.match(text, start))):
            continue
        firsts.append(token)
        same_word = parsed is not None and parsed[token] == parsed[token - 1] != NO_WORD
        are_joined = bool(_JOINED.search(text, max(0, end - 2), start + 2))
        attached.append(touches and (same_word or are_joined))
    return Words(np.array(firsts), np.array(attached))
