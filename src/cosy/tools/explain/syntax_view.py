"""Describe each word's syntax, and how much the prediction depends on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cosy.arrays import Floats
from cosy.syntax.alignment import TokenSyntax
from cosy.syntax.inventory import RELATIONS, ROOT, TAGS
from cosy.text.features import NO_WORD, Features
from cosy.text.tokens import Tokens
from cosy.tools.explain.relabelling import Relabelling


class Effect(NamedTuple):
    """Holds the alternative label that changes the prediction's probability most."""

    label: str
    change: float


@dataclass(frozen=True)
class WordView:
    """Describes one word. `head` indexes the words of its sentence."""

    text: str
    tag: str
    relation: str
    head: int | None
    attends_to_head: float
    attended_by_head: float
    other_tag: Effect
    other_relation: Effect | None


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
        """Yield the sentences of the input's text `number`, or only those that overlap `span`."""
        first, end = (*self._offsets, len(self._syntax))[number : number + 2]
        for part in _sentence_slices(self._syntax[first:end]):
            piece = tokens[part]
            if span is None or (piece.starts[0] < span[1] and span[0] < piece.ends[-1]):
                yield self._words(slice(first + part.start, first + part.stop), text, piece)

    def _words(self, sentence: slice, text: str, tokens: Tokens) -> list[WordView]:
        syntax, attention = self._syntax[sentence], self._attention[sentence, sentence]
        words = [word for word in dict.fromkeys(syntax.words.tolist()) if word != NO_WORD]
        views = []
        for word in words:
            mask = syntax.words == word
            first = int(mask.argmax())
            in_head = syntax.words == syntax.heads[first]
            head = words.index(syntax.heads[first]) if in_head.any() else None
            effect = partial(self._largest_effect, sentence, word)
            view = WordView(
                text=text[tokens.starts[mask][0] : tokens.ends[mask][-1]],
                tag=TAGS[syntax.tags[first]],
                relation=RELATIONS[syntax.relations[first]],
                head=head,
                attends_to_head=float(attention[mask][:, in_head].sum() / mask.sum()),
                attended_by_head=float(attention[in_head][:, mask].sum() / max(1, in_head.sum())),
                other_tag=effect("tags"),
                other_relation=None if head is None else effect("relations"),
            )
            views.append(view)
        return views

    def _largest_effect(self, sentence: slice, word: int, field: str) -> Effect:
        syntax = self._syntax[sentence]
        names, mask = TAGS if field == "tags" else RELATIONS, syntax.words == word
        true = getattr(syntax, field)[mask][0]
        others = [i for i in range(len(names)) if i != true and (names, i) != (RELATIONS, ROOT)]
        variants = [
            replace(syntax, **{field: np.where(mask, label, getattr(syntax, field))})
            for label in (true, *others)
        ]
        logits = self._relabelling.logits(sentence, variants)
        factual, *changed = map(self._probability, logits)
        effects = (Effect(names[i], p - factual) for i, p in zip(others, changed, strict=True))
        return max(effects, key=lambda effect: abs(effect.change))


def _sentence_slices(syntax: TokenSyntax) -> list[slice]:
    """Split the tokens into sentences, which are runs that no word or arc crosses out of."""
    positions = np.flatnonzero(syntax.words != NO_WORD)
    words, heads = syntax.words[positions], syntax.heads[positions]
    is_linked = (words[:, None] == words) | (words[:, None] == heads) | (heads[:, None] == words)
    reach = np.maximum.accumulate((is_linked * positions).max(axis=1, initial=0))
    ends = np.flatnonzero(reach == positions) + 1
    return [slice(positions[a], positions[b - 1] + 1) for a, b in pairwise([0, *ends])]
