"""From a tree over syntactic words (`zu`, `dem`) to one over written tokens (`zum`)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cosy.syntax.inventory import relation_id, tag_id
from cosy.syntax.parse import NO_HEAD, WORD, WordTable


class SyntacticWord(NamedTuple):
    head: int  # counted from 1, with 0 for the root
    tag: str
    relation: str


class WrittenToken(NamedTuple):
    start: int
    end: int
    members: Sequence[int]


def written_table(tokens: Sequence[WrittenToken], words: Mapping[int, SyntacticWord]) -> WordTable:
    """One sentence. A token takes the tag and arc of its top word, and all its dependents."""
    owner = {index: at for at, token in enumerate(tokens) for index in token.members}
    owner[0] = NO_HEAD

    def depth(index: int) -> int:
        for steps in range(len(words) + 1):
            if index == 0:
                return steps
            index = words[index].head
        raise ValueError("its heads form a cycle")

    table = np.zeros(len(tokens), WORD)
    for at, (start, end, members) in enumerate(tokens):
        head, tag, relation = words[min(members, key=depth)]
        table[at] = (start, end, owner[head], tag_id(tag), relation_id(relation), at == 0)
    return table
