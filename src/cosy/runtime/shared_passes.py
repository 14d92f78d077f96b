"""Encode an input once, however many of a model's targets read it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

from cosy.text.features import Features
from cosy.text.tokens import Tokenizer

Result = TypeVar("Result")


def input_key(row: Features) -> Hashable:
    return row.frame.ids.tobytes(), row.source.text


def for_every_head(row: Features, tokenizer: Tokenizer) -> Features:
    """Mark the text's own tokens, which a regression head reads and the other heads ignore."""
    return replace(row, choices=~tokenizer.is_special(row.frame.ids))


class SharedPasses(Generic[Result]):
    """Remembers every head's outputs, and any parses, for the inputs of one chunk of rows."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._results: dict[Hashable, Result] = {}
        self._parses: dict[tuple[str, str], Any] = {}

    def results(
        self, rows: Sequence[Features], run: Callable[[Sequence[Features]], Sequence[Result]]
    ) -> list[Result]:
        keys = list(map(input_key, rows))
        new = {key: row for key, row in zip(keys, rows, strict=True) if key not in self._results}
        found = run([for_every_head(row, self._tokenizer) for row in new.values()])
        self._results.update(zip(new, found, strict=True))
        return [self._results[key] for key in keys]

    def parses(
        self,
        parse: Callable[..., list[Any]],
        texts: Sequence[str],
        langs: Sequence[str],
        **options: bool,
    ) -> list[Any]:
        keys = list(zip(texts, langs, strict=True))
        if new := [key for key in keys if key not in self._parses]:
            self._parses.update(zip(new, parse(*zip(*new, strict=True), **options), strict=True))
        return [self._parses[key] for key in keys]
