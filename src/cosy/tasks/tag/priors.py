"""Where the training spans end. A model keeps to that in its own language, but not in others."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import regex
from pydantic import BaseModel, NonNegativeInt

from cosy.arrays import Floats
from cosy.tasks.examples import Example
from cosy.tasks.tag.spans import Span, Spans

_PARTICLE = "(?:[にでとへ]?[はもの]|[がをにでとへや])"
_LAST_PARTICLE = regex.compile(rf"(?<=[\w\p{{P}}\p{{S}}]){_PARTICLE}\Z")
_NEXT_PARTICLE = regex.compile(_PARTICLE)
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_OTHER_LETTER = regex.compile(r"(?!\p{Hiragana})\w")


class SpanPriors(BaseModel):
    """Counts of spans, so that adapting adds to them."""

    spans: dict[str, NonNegativeInt] = {}  # of each label
    repeats: dict[str, NonNegativeInt] = {}  # that come straight after one of the same label
    with_particle: NonNegativeInt = 0
    before_particle: NonNegativeInt = 0

    def updated(self, examples: Sequence[Example[Spans]]) -> Self:
        spans, repeats = Counter(self.spans), Counter(self.repeats)
        with_particle, before_particle = self.with_particle, self.before_particle
        for example in examples:
            text, gold = example.texts[0], example.gold or ()
            spans.update(span.label for span in gold)
            repeats.update(
                second.label
                for first, second in pairwise(gold)
                if first.label == second.label and not text[first.end : second.start].strip()
            )
            with_particle += sum(_before_particle(text, span) < span.end for span in gold)
            before_particle += sum(bool(_NEXT_PARTICLE.match(text, span.end)) for span in gold)
        return type(self)(
            spans=spans,
            repeats=repeats,
            with_particle=with_particle,
            before_particle=before_particle,
        )

    def costs_of_repeating(self, labels: Sequence[str]) -> Floats:
        """In nats. In another word order, each word of a span may look like its beginning."""
        return np.log(
            [(self.spans.get(name, 0) + 1) / (self.repeats.get(name, 0) + 1) for name in labels]
        )

    def trimmed(self, text: str, span: Span) -> Span:
        """A Japanese word and its particle are often one token, which no tag can divide."""
        if self.with_particle > self.before_particle:
            return span
        return span._replace(end=_before_particle(text, span))


def _before_particle(text: str, span: Span) -> int:
    """A word in hiragana may only look as if it had one, unless another script follows."""
    if found := _LAST_PARTICLE.search(text[span.start : span.end]):
        start = span.start + found.start()
        if not _HIRAGANA.match(text, start - 1) or _OTHER_LETTER.match(text, span.end):
            return start
    return span.end
