"""Define a cleaned text that can map its offsets back to the caller's own string."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import regex

from cosy.arrays import Ints
from cosy.text.tokens import Tokens

Edit = tuple[int, int, str]  # a start, an end, and what replaces the characters between them

_START_AND_END = np.array([[0], [1]], np.int32)


@dataclass(frozen=True, slots=True, eq=False)
class CleanText:
    text: str
    sources: Ints | None = None  # `[2, characters]` original starts and ends; None if unedited

    def edited(self, edits: Iterable[Edit]) -> Self:
        """Apply edits that are in order and do not overlap."""
        changes = [edit for edit in edits if self.text[edit[0] : edit[1]] != edit[2]]
        if not changes:
            return self
        old, texts, sources, done = self._sources(slice(None)), [], [], 0
        for start, end, new in changes:
            texts += [self.text[done:start], new]
            if len(new) == end - start:
                sources.append(old[:, done:end])
            else:  # each new character comes from all the old ones
                whole = np.array([[old[0, start]], [old[1, end - 1]]], np.int32)
                sources += [old[:, done:start], whole.repeat(len(new), axis=1)]
            done = end
        return type(self)("".join(texts) + self.text[done:], np.hstack([*sources, old[:, done:]]))

    def sub(self, pattern: regex.Pattern[str], replace: Callable[[str], str]) -> Self:
        return self.edited((*m.span(), replace(m[0])) for m in pattern.finditer(self.text))

    def part(self, start: int, end: int) -> Self:
        """Return those characters, without the white space at either end."""
        text = self.text[start:end]
        start += len(text) - len(text.lstrip())
        if len(text := text.strip()) == len(self.text):
            return self
        return type(self)(text, self._sources(slice(start, start + len(text))))

    def head(self, length: int | None) -> Self:
        return self if length is None or length >= len(self.text) else self.part(0, length)

    def _sources(self, part: slice) -> Ints:
        if self.sources is not None:
            return self.sources[:, part]
        return np.arange(*part.indices(len(self.text)), dtype=np.int32) + _START_AND_END

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Map a span that is not empty to the original text."""
        if self.sources is None:
            return start, end
        return int(self.sources[0, start]), int(self.sources[1, end - 1])

    def original_tokens(self, tokens: Tokens) -> Tokens:
        """Map tokens' offsets to the original text. An empty span stays empty."""
        if self.sources is None or not len(tokens):
            return tokens
        starts = self.sources[0].take(tokens.starts, mode="clip")
        ends = np.where(tokens.ends > tokens.starts, self.sources[1, tokens.ends - 1], starts)
        return Tokens(tokens.ids, starts, ends)
