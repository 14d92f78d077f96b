"""Learn priors on span boundaries, which a model only respects in its training language."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import regex
from pydantic import BaseModel, NonNegativeInt

from cosy.arrays import Floats
from cosy.tasks.examples import Example
from cosy.tasks.tag.spans import Span, Spans
from cosy.text.cleaning.offsets import CleanText
from cosy.text.cleaning.sentences import ends_list_item, sentence_spans

_CROSSING_SHARE = 0.05  # an abbreviation now and then is taken for the end of a sentence
_PARTICLE = "(?:[にでとへ]?[はもの]|[がをにでとへや])"
_LAST_PARTICLE = regex.compile(rf"(?<=[\w\p{{P}}\p{{S}}]){_PARTICLE}\Z")
_NEXT_PARTICLE = regex.compile(_PARTICLE)
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_OTHER_LETTER = regex.compile(r"(?!\p{Hiragana})\w")


class SpanPriors(BaseModel):
    """These are counts of spans, so that adapting a model can add to them."""

    spans: dict[str, NonNegativeInt] = {}  # of each label
    repeats: dict[str, NonNegativeInt] = {}  # that come straight after one of the same label
    with_particle: NonNegativeInt = 0
    before_particle: NonNegativeInt = 0
    across_sentences: NonNegativeInt = 0

    @property
    def crosses_sentences(self) -> bool:
        """Tell whether spans are longer than sentences, as the clauses of a contract may be."""
        return self.across_sentences > _CROSSING_SHARE * sum(self.spans.values())

    def updated(self, examples: Sequence[Example[Spans]]) -> "SpanPriors":
        spans, repeats = Counter(self.spans), Counter(self.repeats)
        inside, outside = self.with_particle, self.before_particle
        across = self.across_sentences
        for example in examples:
            text, gold = example.texts[0], example.gold or ()
            spans.update(span.label for span in gold)
            repeats.update(
                second.label
                for first, second in pairwise(gold)
                if first.label == second.label and not text[first.end : second.start].strip()
            )
            inside += sum(_before_particle(text, span) < span.end for span in gold)
            outside += sum(bool(_NEXT_PARTICLE.match(text, span.end)) for span in gold)
            starts = [start for start, _ in sentence_spans(text, ends_list_item)]
            across += len(starts) - len(starts_outside_spans(CleanText(text), starts, gold))
        particles = {"with_particle": inside, "before_particle": outside}
        return SpanPriors(spans=spans, repeats=repeats, across_sentences=across, **particles)

    def repeat_costs(self, labels: Sequence[str]) -> Floats:
        """Return the cost in nats of starting a span directly after one with the same label.

        In another word order, each word of a span may look like its beginning.
        """
        return np.log(
            [(self.spans.get(name, 0) + 1) / (self.repeats.get(name, 0) + 1) for name in labels]
        )

    def trimmed(self, text: str, span: Span) -> Span:
        """Remove a final Japanese particle, which often shares a token with its word."""
        if self.with_particle > self.before_particle:
            return span
        return span._replace(end=_before_particle(text, span))


def starts_outside_spans(clean: CleanText, starts: list[int], spans: Spans) -> list[int]:
    """Return the starts of sentences that do not divide one of the spans."""
    firsts, kept = [span.start for span in spans], []
    for start in starts:
        original = clean.original_span(start, start + 1)[0]
        before = bisect_left(firsts, original)
        kept += [] if before and original < spans[before - 1].end else [start]
    return kept


def _before_particle(text: str, span: Span) -> int:
    """Return the end without a particle. After hiragana, another script must follow it."""
    if match := _LAST_PARTICLE.search(text[span.start : span.end]):
        start = span.start + match.start()
        if not _HIRAGANA.match(text, start - 1) or _OTHER_LETTER.match(text, span.end):
            return start
    return span.end
