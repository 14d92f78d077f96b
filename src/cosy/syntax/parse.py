"""A parse holds a text's words, with their spans and tags, and a tree for each sentence."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from cosy.arrays import Ints
from cosy.syntax.inventory import RELATIONS, TAGS
from cosy.text.features import NO_HEAD

_FULL_WIDTH_STOPS = tuple("。！？")

# A table has one record for each word. `head` indexes the words of the whole text.
WORD = np.dtype(
    [
        ("start", "<i4"),
        ("end", "<i4"),
        ("head", "<i4"),
        ("tag", "i1"),
        ("relation", "i1"),
        ("opens_sentence", "?"),
    ]
)
WordTable = np.ndarray[tuple[int, ...], np.dtype[np.void]]


@dataclass(frozen=True, slots=True)
class Word:
    """A word is `parse.text[start:end]`. `head` indexes `parse.words`, and is None for a root."""

    text: str
    start: int
    end: int
    tag: str
    head: int | None
    relation: str


@dataclass(frozen=True, slots=True, eq=False)
class Parse:
    """A parse holds the syntax of one text, which may have any number of sentences."""

    text: str
    table: WordTable

    @classmethod
    def empty(cls, text: str) -> Self:
        return cls(text, np.zeros(0, WORD))

    @classmethod
    def from_sentences(cls, text: str, sentences: list[WordTable]) -> Self:
        """Join sentences whose heads are indexed from each sentence's first word."""
        table = np.concatenate([np.zeros(0, WORD), *sentences])
        first = 0
        for sentence in sentences:
            heads = table["head"][first : first + len(sentence)]
            heads[heads != NO_HEAD] += first
            table["opens_sentence"][first] = True
            first += len(sentence)
        return cls(text, table)

    @classmethod
    def running_text(cls, sentences: Iterable["Parse"]) -> Self:
        """Concatenate sentences, with a space between them unless the script uses none."""
        parts: list[str] = []
        tables, length = [], 0
        for sentence in sentences:
            gap = " " if parts and not parts[-1].endswith(_FULL_WIDTH_STOPS) else ""
            table = sentence.table.copy()
            table["start"] += length + len(gap)
            table["end"] += length + len(gap)
            tables.append(table)
            parts.append(gap + sentence.text)
            length += len(parts[-1])
        return cls.from_sentences("".join(parts), tables)

    @property
    def words(self) -> list[Word]:
        words = []
        for start, end, head, tag, relation, _ in self.table.tolist():
            text, head = self.text[start:end], None if head == NO_HEAD else head
            words.append(Word(text, start, end, TAGS[tag], head, RELATIONS[relation]))
        return words

    @property
    def sentences(self) -> list[range]:
        """Return each sentence as a range of indices into `words`."""
        firsts: Ints = np.flatnonzero(self.table["opens_sentence"])
        return [range(*bounds) for bounds in pairwise([*firsts.tolist(), len(self.table)])]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parse):
            return False
        return self.text == other.text and np.array_equal(self.table, other.table)

    def __repr__(self) -> str:
        return f"Parse(text={self.text!r}, words={self.words!r})"
