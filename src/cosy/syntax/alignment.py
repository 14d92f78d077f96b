"""From a parse's words to an encoder's tokens, by character offsets alone."""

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
    """For each token: its word, and that word's head, relation and tag."""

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
        whole = TokenSyntax.blank(len(frame.ids))
        shift = 0
        for offset, part in zip(frame.offsets, parts, strict=True):
            place = slice(offset, offset + len(part))
            whole.words[place] = np.where(part.words == NO_WORD, NO_WORD, part.words + shift)
            whole.heads[place] = np.where(part.heads == NO_HEAD, NO_HEAD, part.heads + shift)
            whole.relations[place] = part.relations
            whole.tags[place] = part.tags
            shift = 1 + int(max(whole.words.max(initial=0), whole.heads.max(initial=0)))
        return whole

    @staticmethod
    def collate(batch: "Sequence[TokenSyntax]") -> dict[str, Ints]:
        """Return the arrays that the syntax layers take, by name."""
        tags = padded([syntax.tags for syntax in batch], NO_TAG)
        return {"tags": tags, **relation_graph(batch)._asdict()}


def align(parse: Parse, tokens: Tokens) -> TokenSyntax:
    """Give each token the syntax of its word.

    - A token belongs to the first word that it overlaps.
    - A token that stands only for a space belongs to the word after it.
    - A word that owns no token vanishes. Its dependents keep their relations and hang from
      its nearest ancestor that has a token; with none, they have no head.
    """
    table = parse.table
    syntax = TokenSyntax.blank(len(tokens))
    if len(table) == 0:
        return syntax
    candidates = np.searchsorted(table["end"], tokens.starts, side="right")
    reach = np.maximum(tokens.ends, tokens.starts + 1)
    owned = (candidates < len(table)) & (table["start"].take(candidates, mode="clip") < reach)
    owners = candidates[owned]

    has_token = np.zeros(len(table), bool)
    has_token[owners] = True
    heads = table["head"][owners]
    while (vanished := (heads != NO_HEAD) & ~has_token[heads]).any():
        heads[vanished] = table["head"][heads[vanished]]

    syntax.words[owned] = owners
    syntax.heads[owned] = heads
    syntax.relations[owned] = table["relation"][owners]
    syntax.tags[owned] = table["tag"][owners]
    return syntax
