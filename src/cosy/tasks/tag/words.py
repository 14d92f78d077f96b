"""Where a span may start and end."""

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
    """Runs of tokens that no span divides. Each field is `[words]`."""

    firsts: Ints  # tokens
    is_attached: Bools  # to the word before, so that a span had better not divide them either


def find_words(text: str, starts: Ints, ends: Ints, parsed: Ints | None) -> Words:
    """From the spans of visible tokens, and the parser's word for each if there is a parser.

    Scripts with no spaces have their tokens for words: only a parser knows more.
    """
    firsts, attached = [0], [False]
    for token, (end, start) in enumerate(zip(ends.tolist(), starts[1:].tolist(), strict=False), 1):
        touches = not _SPACE.search(text, end, max(start, end))
        are_letters = WORD_LETTER.match(text, end - 1) and WORD_LETTER.match(text, start)
        if start < end or (touches and (are_letters or _MARK.match(text, start))):
            continue
        firsts.append(token)
        are_one = parsed is not None and parsed[token] == parsed[token - 1] != NO_WORD
        are_joined = bool(_JOINED.search(text, max(0, end - 2), start + 2))
        attached.append(touches and (are_one or are_joined))
    return Words(np.array(firsts), np.array(attached))
