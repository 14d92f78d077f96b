"""The columns to look for, and the names under which they are found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import Literal, Self

from cosy.errors import CosyError, listed

_OF_ANY_ROW = {
    "id": ("index_id", "pairID", "idx"),
    "lang": ("language",),
    "phrases": (),
    "split": (),
    "sentence_id": ("sent_id", "sentence_#", "sentence_idx", "sentence_no", "sentence_number"),
}


@lru_cache(maxsize=4096)
def column_key(name: object) -> str:
    """`Text pair ` and `text_pair` name the same column."""
    return "_".join(str(name)[:200].lower().replace("-", " ").replace("\ufeff", "").split())


@dataclass(frozen=True)
class Columns:
    aliases: Mapping[str, tuple[str, ...]]  # each column, and the other names that files give it
    texts: tuple[tuple[str, ...], ...]  # the columns that hold text, in sets that go together
    answer: str = "label"  # the column that holds the gold answer
    answer_kind: Literal["choice", "choices", "number", "spans"] = "choice"
    reverses_pairs: bool = False  # a bare pair of texts fills the text columns from the last
    has_word_tags: bool = False  # a file may have one line for each word, as in CoNLL
    renames: Mapping[str, str] = field(default_factory=dict)  # the user's own, which beat both
    remembered: Mapping[str, str] = field(default_factory=dict)  # a model's, tried first
    optional_renames: frozenset[str] = frozenset()  # another file has shown them to be no slip
    needed: "Columns | None" = None  # in a union, those of the task at hand

    @classmethod
    def union(cls, parts: Iterable["Columns"]) -> Self:
        aliases: dict[str, tuple[str, ...]] = dict(_OF_ANY_ROW)
        texts: list[tuple[str, ...]] = []
        for part in parts:
            texts += part.texts
            for column, names in part.aliases.items():
                aliases[column] = tuple(dict.fromkeys((*aliases.get(column, ()), *names)))
        return cls(aliases, tuple(dict.fromkeys(texts)))

    def renamed(self, renames: Mapping[str, object]) -> Self:
        if unknown := renames.keys() - self.aliases.keys():
            raise CosyError(
                f"--column takes OURS=YOURS, and {listed(sorted(unknown))} is not one of ours: "
                f"{listed(self.aliases)}."
            )
        return replace(self, renames={ours: str(name) for ours, name in renames.items()})

    def absent_from(self, names: Iterable[object]) -> set[str]:
        """Our columns that the user has renamed to none of those names."""
        keys = set(map(column_key, names))
        return {ours for ours, name in self.renames.items() if column_key(name) not in keys}

    def for_file(self, names: Iterable[object]) -> Self:
        """An optional rename that a file with those columns lacks is no longer insisted on."""
        unused = self.absent_from(names) & self.optional_renames
        renames = {ours: name for ours, name in self.renames.items() if ours not in unused}
        remembered = {**self.remembered, **{ours: self.renames[ours] for ours in unused}}
        return replace(self, renames=renames, remembered=remembered, optional_renames=frozenset())

    def names(self, column: str) -> tuple[str, ...]:
        given = [self.renames[column]] if column in self.renames else []
        if given and column not in self.optional_renames:
            return tuple(given)
        own = self.needed.aliases if self.needed and column in self.needed.aliases else self.aliases
        first = [self.remembered[column]] if column in self.remembered else []
        return (*given, *first, column, *own[column])

    def known_keys(self) -> set[str]:
        return self._keys(self.aliases)

    def needed_keys(self) -> set[str]:
        return self._keys([*(self.needed or self).aliases, "id", "lang"])

    def text_keys(self) -> set[str]:
        return self._keys(chain.from_iterable(self.texts))

    def _keys(self, columns: Iterable[str]) -> set[str]:
        return {column_key(name) for column in columns for name in self.names(column)}
