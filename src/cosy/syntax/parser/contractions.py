"""Collapse a tree over syntactic words (`zu`, `dem`) into one over surface tokens (`zum`)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cosy.syntax.inventory import relation_id, tag_id
from cosy.syntax.parse import WORD, WordTable
from cosy.text.features import NO_HEAD


class SyntacticWord(NamedTuple):
    head: int  # counted from 1, with 0 for the root
    tag: str
    relation: str


class SurfaceToken(NamedTuple):
    start: int
    end: int
    word_ids: Sequence[int]


def surface_table(tokens: Sequence[SurfaceToken], words: Mapping[int, SyntacticWord]) -> WordTable:
    """Merge each token's words. It gets the highest one's tag and arc, and all their dependents."""
    token_of_word = {index: row for row, token in enumerate(tokens) for index in token.word_ids}
    token_of_word[0] = NO_HEAD

    def depth(index: int) -> int:
        for steps in range(len(words) + 1):
            if index == 0:
                return steps
            index = words[index].head
        raise ValueError("its heads form a cycle")

    table = np.zeros(len(tokens), WORD)
    for row, (start, end, word_ids) in enumerate(tokens):
        head, tag, relation = words[min(word_ids, key=depth)]
        table[row] = (start, end, token_of_word[head], tag_id(tag), relation_id(relation), row == 0)
    return table
