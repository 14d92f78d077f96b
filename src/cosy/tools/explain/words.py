"""Find the words of a user's text, in any script, and remove some of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import regex
from icu4py.breakers import WordBreaker

from cosy.arrays import Ints
from cosy.tasks.examples import Example
from cosy.text.cleaning.cleaner import visible_text
from cosy.text.cleaning.offsets import CleanText
from cosy.text.cleaning.quotes import decoded_mail
from cosy.text.features import MAX_CHARACTERS

_WORD = regex.compile(r"[\p{L}\p{N}\p{So}\p{Sc}]")  # emoji and currency signs count as words
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
_BREAK = regex.compile(r"[\n\p{Sentence_Terminal}]")

Window = tuple[int, int]  # the start and end of a part of a text


class Word(NamedTuple):
    """This is `example.texts[column][start:end]`."""

    column: int
    start: int
    end: int


class Variant(NamedTuple):
    """This is an example with some characters removed."""

    example: Example[Any]
    origins: Ints  # where each character of its first text was, since spans point into that text


def find_words(text: str, column: int, *, cleans: bool) -> list[Word]:
    """Return the words that a reader sees. With `cleans`, markup and MIME headers have none."""
    text = text[:MAX_CHARACTERS]
    visible = visible_text(text) if cleans else CleanText(text)
    spans = list(_word_spans(visible.text))
    if cleans and (decoded := decoded_mail(text)) != text:
        body = visible_text(decoded).text
        known = {body[start:end] for start, end in _word_spans(body)}
        spans = [(start, end) for start, end in spans if visible.text[start:end] in known]
    words: list[Word] = []
    for span in spans:
        word = Word(column, *visible.original_span(*span))
        if not words or word.start >= words[-1].end:  # two may come from one character, as `½`
            words.append(word)
    return words


def _word_spans(text: str) -> Iterator[Window]:
    """Split by Unicode's rules, and by ICU's dictionaries where a script has no spaces."""
    # ICU's own offsets count UTF-16 units, so the lengths of the pieces are added up instead.
    pieces = list(WordBreaker(_SURROGATE.sub("?", text), "und"))
    bounds = pairwise(accumulate(map(len, pieces), initial=0))
    return (span for span, piece in zip(bounds, pieces, strict=True) if _WORD.search(piece))


def visible_length(words: Iterable[Word]) -> int:
    return sum(word.end - word.start + 1 for word in words)


def split_evenly(text: str, words: Sequence[Word], length: int) -> list[Window]:
    """Cut a text into parts of at most about `length` visible characters, between sentences."""
    total, end = visible_length(words), min(len(text), MAX_CHARACTERS)
    if total <= length:
        return [(0, end)]
    target, cuts, size = total / np.ceil(total / (0.8 * length)), [0], 0
    for word, following in pairwise(words):
        size += visible_length([word])
        gap = _BREAK.search(text, word.end, following.start) if size >= target else None
        if gap or size >= length:
            cuts.append(gap.end() if gap else following.start)
            size = 0
    return list(pairwise([*cuts, end]))


def without(
    example: Example[Any], words: Iterable[Word], windows: Sequence[Window] | None = None
) -> Variant:
    """Remove the words, and everything outside each text's window."""
    windows = windows or [(0, len(text)) for text in example.texts]
    removed = sorted(words)
    kept = [
        _kept_parts(text, [word for word in removed if word.column == column], windows[column])
        for column, text in enumerate(example.texts)
    ]
    texts = tuple(
        "".join(text[start:end] for start, end in parts)
        for text, parts in zip(example.texts, kept, strict=True)
    )
    origins = np.concatenate([np.arange(start, end) for start, end in kept[0]])
    return Variant(replace(example, texts=texts), origins)


def _kept_parts(text: str, removed: Sequence[Word], window: Window) -> list[Window]:
    """Remove one space with each word, unless that would join its two neighbours."""
    parts: list[Window] = []
    done, last = window
    for _, start, end in removed:
        parts += [(done, start)] * (start > done)
        before, after = text[parts[-1][1] - 1] if parts else " ", text[end : min(end + 1, last)]
        if before.isspace() and after == " ":
            end += 1
        elif parts and before == " " and not after.isalnum():
            first, stop = parts.pop()
            parts += [(first, stop - 1)] * (stop - 1 > first)
        done = end
    return [*parts, (done, last)]
