"""Align a parse's words with an encoder's tokens, by character offsets alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cosy.arrays import Ints, padded
from cosy.syntax.graph import relation_graph
from cosy.syntax.inventory import NO_TAG
from cosy.syntax.parse import Parse
from cosy.text.features import NO_HEAD, NO_WORD
from cosy.text.tokens import Frame, Tokens


@dataclass(frozen=True, slots=True)
class TokenSyntax:
    """Holds each token's word, and that word's head, relation and tag."""

    words: Ints
    heads: Ints
    relations: Ints
    tags: Ints

    @classmethod
    def blank(cls, length: int) -> Self:
        return cls(
            np.full(length, NO_WORD, np.int32),
            np.full(length, NO_HEAD, np.int32),
            np.zeros(length, np.int8),
            np.full(length, NO_TAG, np.int8),
        )

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(self.words[part], self.heads[part], self.relations[part], self.tags[part])

    @staticmethod
    def framed(frame: Frame, parts: "Sequence[TokenSyntax]") -> "TokenSyntax":
        """Lay the texts' syntax over an encoder input, so that no arc joins two texts."""
        joined = TokenSyntax.blank(len(frame.ids))
        shift = 0
        for offset, part in zip(frame.offsets, parts, strict=True):
            span = slice(offset, offset + len(part))
            joined.words[span] = np.where(part.words == NO_WORD, NO_WORD, part.words + shift)
            joined.heads[span] = np.where(part.heads == NO_HEAD, NO_HEAD, part.heads + shift)
            joined.relations[span] = part.relations
            joined.tags[span] = part.tags
            shift = 1 + int(max(joined.words.max(initial=0), joined.heads.max(initial=0)))
        return joined

    @staticmethod
    def collate(batch: "Sequence[TokenSyntax]") -> dict[str, Ints]:
        """Return the arrays that the syntax layers take, by name."""
        tags = padded([syntax.tags for syntax in batch], NO_TAG)
        return {"tags": tags, **relation_graph(batch)._asdict()}


def align(parse: Parse, tokens: Tokens) -> TokenSyntax:
    """Give each token the syntax of its word.

    - A token belongs to the first word that it overlaps.
    - A token that stands only for a space belongs to the word after it.
    - A word with no token is dropped. Its dependents keep their relations and attach to
      its nearest ancestor that has a token; with none, they have no head.
    """
    table = parse.table
    syntax = TokenSyntax.blank(len(tokens))
    if len(table) == 0:
        return syntax
    candidates = np.searchsorted(table["end"], tokens.starts, side="right")
    ends = np.maximum(tokens.ends, tokens.starts + 1)
    in_word = (candidates < len(table)) & (table["start"].take(candidates, mode="clip") < ends)
    word_ids = candidates[in_word]

    has_token = np.zeros(len(table), bool)
    has_token[word_ids] = True
    heads = table["head"][word_ids]
    while (dropped := (heads != NO_HEAD) & ~has_token[heads]).any():
        heads[dropped] = table["head"][heads[dropped]]

    syntax.words[in_word] = word_ids
    syntax.heads[in_word] = heads
    syntax.relations[in_word] = table["relation"][word_ids]
    syntax.tags[in_word] = table["tag"][word_ids]
    return syntax
