"""Decode the parser network's scores into words, sentences and dependency trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from cosy.arrays import Floats, Ints, log_softmax
from cosy.batching import within_budget
from cosy.syntax.inventory import ROOT
from cosy.syntax.parse import WORD, WordTable
from cosy.syntax.parser.letters import NO_BOUNDARY, SENTENCE_START, LetterBatch, Letters
from cosy.syntax.parser.tree import best_tree
from cosy.text.features import NO_HEAD
from cosy.text.tokens import Tokenizer

_WORDS_PER_PASS = 512


class Scorer(Protocol):
    """This is the interface of `ParserNetwork`, and of its ONNX counterpart."""

    @property
    def tokenizer(self) -> Tokenizer: ...

    def read(self, windows: Sequence[Ints], letters: LetterBatch) -> tuple[Any, Floats]: ...

    def score_words(
        self, reading: Any, firsts: Sequence[Ints], lasts: Sequence[Ints]
    ) -> tuple[Any, Floats, Floats]: ...

    def score_relations(self, words: Any, heads: Sequence[Ints]) -> Floats: ...


@dataclass(frozen=True, slots=True)
class Sentence:
    """A segmented sentence, before it is parsed, holds each word's first and last letter."""

    letters: Letters
    offset: int  # where `letters` begins in its batch
    first: Ints
    last: Ints

    def without_last_word(self) -> Self:
        word_count = max(1, len(self.first) - 1)
        return replace(self, first=self.first[:word_count], last=self.last[:word_count])


def find_sentences(letters: Letters, offset: int, logits: Floats) -> list[Sentence]:
    """Segment into words and sentences. `offset` is where the letters begin in `logits`."""
    probabilities = np.exp(log_softmax(logits[offset : offset + len(letters)].T))
    is_word_start = (probabilities[NO_BOUNDARY] < 0.5) | letters.after_hard_gap
    is_word_start[0] = True
    first = np.flatnonzero(is_word_start)
    last = np.append(first[1:], len(letters)) - 1
    breaks = np.flatnonzero(probabilities[SENTENCE_START, first[1:]] > 0.5) + 1
    return [
        Sentence(letters, offset, *ends)
        for ends in zip(np.split(first, breaks), np.split(last, breaks), strict=True)
    ]


def attach(scorer: Scorer, reading: Any, sentences: Sequence[Sentence]) -> list[WordTable]:
    """Tag each sentence's words, and decode a dependency tree with one root."""
    tables: list[WordTable] = [np.zeros(len(sentence.first), WORD) for sentence in sentences]
    for group in within_budget([len(table) for table in tables], _WORDS_PER_PASS):
        words, tags, arcs = scorer.score_words(
            reading,
            [sentences[index].first + sentences[index].offset for index in group],
            [sentences[index].last + sentences[index].offset for index in group],
        )
        heads = []
        for row, index in enumerate(group):
            table, sentence, size = tables[index], sentences[index], len(tables[index])
            table["start"] = sentence.letters.starts[sentence.first]
            table["end"] = sentence.letters.ends[sentence.last]
            table["tag"] = tags[row, :size].argmax(axis=-1)
            table["head"] = best_tree(arcs[row, :size, :size])
            heads.append(np.where(table["head"] == NO_HEAD, np.arange(size), table["head"]))
        relations = scorer.score_relations(words, heads)
        relations[..., ROOT] = -np.inf
        for index, best in zip(group, relations.argmax(axis=-1), strict=True):
            table = tables[index]
            table["relation"] = np.where(table["head"] == NO_HEAD, ROOT, best[: len(table)])
    return tables
