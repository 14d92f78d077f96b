"""Read passages and mask whole phrases in them, for LAKM (Yuan et al. 2020)."""

import re
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cosy import progress
from cosy.arrays import Ints
from cosy.errors import CosyError
from cosy.io.read.rows import Row
from cosy.io.read.sources import Source
from cosy.sampling import fixed_sample
from cosy.text.tokens import Frame, Tokenizer
from cosy.text.windows import overlapping_tokens

if TYPE_CHECKING:
    from cosy.syntax.parse import Parse

Spans = tuple[tuple[int, int], ...]

_NOUNS = {"NOUN", "PROPN"}
_MODIFIERS = {"amod", "compound", "fixed", "flat", "nummod"}


class Passage(NamedTuple):
    """Holds a text with the character spans of its phrases. None leaves them to the parser."""

    text: str
    lang: str
    phrases: Spans | None


@dataclass(frozen=True, slots=True)
class PhraseWindow:
    """Holds one encoder input with the token spans of its phrases."""

    frame: Frame
    phrases: Spans

    def draw_masked(self, share: float, random: np.random.Generator) -> Ints:
        """Draw whole phrases until they cover `share` of the tokens, and return the positions."""
        masked = np.zeros(len(self.frame.ids), bool)
        for index in random.permutation(len(self.phrases)):
            masked[slice(*self.phrases[index])] = True
            if masked.mean() >= share:
                break
        return np.flatnonzero(masked)


def read_passages(sources: Sequence[Source], limit: int | None) -> list[Passage]:
    """Read the distinct passages, since several rows of a QA file can share one."""
    passages: list[Passage] = []
    for source in sources:
        distinct = dict.fromkeys(_passage(row, source) for row in source.rows)
        passages += fixed_sample(list(distinct), limit)
        progress.report_remarks(source.name, source.remarks)
    if not passages:
        raise CosyError("--phrases has no rows. Check the data, or leave it out.")
    return passages


def _passage(row: Row, source: Source) -> Passage:
    text = next(iter(row.all_texts().values()))
    given = row.optional("phrases")
    if given is None or (isinstance(given, str) and not given.strip()):
        return Passage(text, row.lang, None)
    phrases = given.split("|") if isinstance(given, str) else given
    if not isinstance(phrases, list | tuple | np.ndarray) or not all(
        isinstance(phrase, str) for phrase in phrases
    ):
        raise row.error(
            f"'phrases' is {reprlib.repr(given)}. Give a list of texts, or texts with | between."
        )
    spans = []
    for phrase in filter(None, map(str.strip, phrases)):
        # Prefer whole words, but some scripts have no word boundaries.
        escaped = r"\s+".join(map(re.escape, phrase.split()))
        matches = list(re.finditer(rf"(?<!\w){escaped}(?!\w)", text))
        matches = matches or list(re.finditer(escaped, text))
        spans += [match.span() for match in matches]
        if not matches:
            source.remarks["phrases skipped for not being in their passage"] += 1
    return Passage(text, row.lang, tuple(spans))


def noun_phrases(parse: "Parse") -> Spans:
    """Return the span of each noun with its adjectives, numbers, compounds and name parts."""
    words = parse.words
    spans: dict[int, tuple[int, int]] = {}
    for top, word in enumerate(words):
        while (head := words[top].head) is not None and words[top].relation in _MODIFIERS:
            top = head
        if words[top].tag in _NOUNS:
            spans[top] = spans.get(top, (word.start, 0))[0], word.end
    return tuple(spans.values())


def phrase_windows(
    passages: Sequence[Passage], tokenizer: Tokenizer, max_length: int
) -> Iterator[PhraseWindow]:
    """Yield the non-overlapping windows that contain a whole phrase."""
    capacity = max_length - tokenizer.special_count(1)
    tokenized = tokenizer.tokenize([passage.text for passage in passages])
    for passage, tokens in zip(passages, tokenized, strict=True):
        spans = [
            span
            for phrase in passage.phrases or ()
            if (span := overlapping_tokens(tokens, *phrase))
        ]
        for first in range(0, len(tokens), capacity):
            frame = tokenizer.frame(tokens.ids[first : first + capacity])
            shift, end = frame.offsets[0] - first, first + capacity
            if inside := [(a + shift, b + shift + 1) for a, b in spans if first <= a <= b < end]:
                yield PhraseWindow(frame, tuple(inside))
