"""Find the sentences that are the point of a message, and split long texts into passages.

Greetings, signatures, footers and quoted replies are left out, so they cannot decide a label.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import regex

from cosy.arrays import Floats
from cosy.tasks.examples import Example
from cosy.text.cleaning.cleaner import visible_text
from cosy.text.cleaning.quotes import decoded_mail, quotation_levels
from cosy.text.cleaning.sentences import ends_mail_line, sentence_spans
from cosy.text.features import MAX_CHARACTERS
from cosy.text.tokens import Tokenizer

MAX_VISIBLE_CHARACTERS = 100_000

# Relevance is 1 for a typical training sentence, and -1 for typical boilerplate.
_HAS_A_POINT, _RELEVANT, _RELEVANT_IN_A_DOCUMENT = 0.0, 0.5, 0.0
_NEARLY_AS_RELEVANT = 0.1
_SIGN_OFF_LENGTH, _SIGNATURE_PENALTY = 40, 0.8
_NAME = regex.compile(
    r"[^\W\d\p{Ll}][\p{L}\p{M}.'-]{0,20}( [^\W\d\p{Ll}][\p{L}\p{M}.'-]{0,20}){0,2}(?<!\p{Ll}\.)"
)
_PASSAGE_FILL = 0.9  # of `max_length`, as a passage may gain tokens when it is tokenized alone


class Selected(NamedTuple):
    example: Example[Any]
    truncated: bool


class Message(NamedTuple):
    levels: list[list[str]]  # the sentences of each level of quotation
    is_cut: bool
    has_lines: bool


def split_message(text: str) -> Message:
    visible = visible_text(decoded_mail(text[:MAX_CHARACTERS]), marks_quotes=True).text
    levels = [
        [" ".join(level[start:end].split()) for start, end in sentence_spans(level, ends_mail_line)]
        for level in quotation_levels(visible[:MAX_VISIBLE_CHARACTERS])
    ]
    is_cut = len(text) > MAX_CHARACTERS or len(visible) > MAX_VISIBLE_CHARACTERS
    return Message(list(filter(None, levels)), is_cut, "\n" in visible.strip())


@dataclass(frozen=True)
class Selector:
    # This returns the relevance of each example's text, and its number of tokens.
    score: Callable[[list[Example[Any]]], Sequence[tuple[float, int]]]
    usual_sentences: int

    def select(self, examples: Sequence[Example[Any]], budget: float = math.inf) -> list[Selected]:
        """Reduce each message to its most relevant sentences, of at most `budget` tokens."""
        messages = [self._sentences(example, budget) for example in examples]
        distinct = {
            sentence: replace(example, texts=(sentence,))
            for example, (levels, _) in zip(examples, messages, strict=True)
            for level in levels
            for sentence in level
        }
        scores = dict(zip(distinct, self.score(list(distinct.values())), strict=True))
        return [
            Selected(
                replace(example, texts=(self._point(levels, scores, budget),))
                if levels
                else example,
                is_cut,
            )
            for example, (levels, is_cut) in zip(examples, messages, strict=True)
        ]

    def _sentences(self, example: Example[Any], budget: float) -> tuple[list[list[str]], bool]:
        """Return no sentences for a text that is shaped like the training texts, to keep it."""
        if len(example.texts) > 1:
            return [], False
        levels, is_cut, has_lines = split_message(text := example.texts[0])
        count = sum(map(len, levels))
        is_long = is_cut or count > self.usual_sentences or (count > 1 and len(text) > 4 * budget)
        return levels if (count > 1 and has_lines) or is_long or decoded_mail(
            text
        ) != text else [], is_cut

    def _point(
        self, levels: list[list[str]], scores: dict[str, tuple[float, int]], budget: float
    ) -> str:
        """Read the writer's own text, unless it only passes on the message below it."""
        by_level = [_relevance(level, scores) for level in levels]
        needed = min(_HAS_A_POINT, max(map(np.max, by_level)) - _NEARLY_AS_RELEVANT)
        level, relevance = next(
            pair for pair in zip(levels, by_level, strict=True) if pair[1].max() >= needed
        )
        bar = _RELEVANT if self.usual_sentences <= 2 else _RELEVANT_IN_A_DOCUMENT
        ranked = np.argsort(-relevance, kind="stable")
        ranked = ranked[relevance[ranked] >= min(bar, relevance.max() - _NEARLY_AS_RELEVANT)]
        fitting = (np.cumsum([scores[level[index]][1] for index in ranked]) <= budget).sum()
        return " ".join(level[index] for index in sorted(ranked[: max(1, fitting)]))


def _relevance(sentences: list[str], scores: dict[str, tuple[float, int]]) -> Floats:
    """Adjust each sentence's score by what its length and its position say."""
    # A single word says too little for its score to be trusted.
    relevance = np.array([scores[text][0] - max(1, scores[text][1]) ** -2 for text in sentences])
    has_made_its_point = np.maximum.accumulate(relevance) >= _HAS_A_POINT
    for index, (line, following) in enumerate(pairwise(sentences)):
        is_sign_off = relevance[index] < 0 and len(line) <= _SIGN_OFF_LENGTH
        if has_made_its_point[index] and is_sign_off and _NAME.fullmatch(following):
            relevance[index + 1 :] -= _SIGNATURE_PENALTY  # a job title can look like a topic
            break
    return relevance


def passages(example: Example[Any], tokenizer: Tokenizer, max_length: int) -> list[Example[Any]]:
    """Split a single text that does not fit in one input into passages of equal length."""
    room = max_length - tokenizer.special_count(1)
    if len(example.texts) > 1 or len(example.texts[0]) <= room:
        return [example]
    text = visible_text(example.texts[0]).text
    (tokens,) = tokenizer.tokenize([text])
    if len(tokens) <= room:
        return [example]
    count = math.ceil(len(tokens) / (_PASSAGE_FILL * room))
    cuts = tokens.starts[np.arange(1, count) * len(tokens) // count].tolist()
    # Cut at a space where there is one nearby.
    cuts = [text.rfind(" ", max(0, cut - 10), cut) + 1 or cut for cut in cuts]
    return [
        replace(example, texts=(text[a:b],)) for a, b in pairwise([0, *cuts, len(text)]) if a < b
    ]
