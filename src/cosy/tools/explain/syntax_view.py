"""Describes each word's syntax, and how much the prediction depends on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cosy.arrays import Floats
from cosy.syntax.alignment import TokenSyntax
from cosy.syntax.inventory import RELATIONS, ROOT, TAGS
from cosy.text.features import NO_WORD, Features
from cosy.text.tokens import Tokens
from cosy.tools.explain.relabelling import Relabelling


class Move(NamedTuple):
    """Of all other labels, the one that moves the prediction's probability most."""

    label: str
    change: float


@dataclass(frozen=True)
class WordView:
    """`head` indexes the words of its sentence."""

    text: str
    tag: str
    relation: str
    head: int | None
    attends_to_head: float
    attended_by_head: float
    other_tag: Move
    other_relation: Move | None


class SyntaxView:
    def __init__(
        self, relabelling: Relabelling, row: Features, probability: Callable[[Floats], float]
    ) -> None:
        assert row.syntax is not None
        self._relabelling, self._probability = relabelling, probability
        self._syntax, self._offsets = row.syntax, row.frame.offsets
        self._attention = relabelling.attention()

    def sentences(
        self, number: int, text: str, tokens: Tokens, span: tuple[int, int] | None
    ) -> Iterator[list[WordView]]:
        """Those of the input's text of that number; with `span`, only those that it touches."""
        first, end = (*self._offsets, len(self._syntax))[number : number + 2]
        for part in _unlinked_parts(self._syntax[first:end]):
            own = tokens[part]
            if span is None or (own.starts[0] < span[1] and span[0] < own.ends[-1]):
                yield self._words(slice(first + part.start, first + part.stop), text, own)

    def _words(self, sentence: slice, text: str, tokens: Tokens) -> list[WordView]:
        syntax, attention = self._syntax[sentence], self._attention[sentence, sentence]
        words = [word for word in dict.fromkeys(syntax.words.tolist()) if word != NO_WORD]
        views = []
        for word in words:
            own = syntax.words == word
            first = int(own.argmax())
            of_head = syntax.words == syntax.heads[first]
            has_head = bool(of_head.any())
            views.append(
                WordView(
                    text=text[tokens.starts[own][0] : tokens.ends[own][-1]],
                    tag=TAGS[syntax.tags[first]],
                    relation=RELATIONS[syntax.relations[first]],
                    head=words.index(syntax.heads[first]) if has_head else None,
                    attends_to_head=float(attention[own][:, of_head].sum() / own.sum()),
                    attended_by_head=float(
                        attention[of_head][:, own].sum() / max(1, of_head.sum())
                    ),
                    other_tag=self._largest_move(sentence, word, "tags"),
                    other_relation=self._largest_move(sentence, word, "relations")
                    if has_head
                    else None,
                )
            )
        return views

    def _largest_move(self, sentence: slice, word: int, field: str) -> Move:
        syntax = self._syntax[sentence]
        names, own = TAGS if field == "tags" else RELATIONS, syntax.words == word
        true = getattr(syntax, field)[own][0]
        others = [at for at in range(len(names)) if at != true and (names, at) != (RELATIONS, ROOT)]
        variants = [
            replace(syntax, **{field: np.where(own, label, getattr(syntax, field))})
            for label in (true, *others)
        ]
        factual, *probabilities = map(
            self._probability, self._relabelling.logits(sentence, variants)
        )
        moves = (Move(names[at], c - factual) for at, c in zip(others, probabilities, strict=True))
        return max(moves, key=lambda move: abs(move.change))


def _unlinked_parts(syntax: TokenSyntax) -> list[slice]:
    """Sentences, as the network knows them: runs of tokens that no word or arc reaches out of."""
    places = np.flatnonzero(syntax.words != NO_WORD)
    words, heads = syntax.words[places], syntax.heads[places]
    is_linked = (words[:, None] == words) | (words[:, None] == heads) | (heads[:, None] == words)
    reach = np.maximum.accumulate((is_linked * places).max(axis=1, initial=0))
    ends = np.flatnonzero(reach == places) + 1
    return [slice(places[a], places[b - 1] + 1) for a, b in pairwise([0, *ends])]
