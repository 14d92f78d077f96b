"""Describes the columns to look for, and the names that they may have in a source."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import Literal, Self

from cosy.errors import CosyError, listed, quoted

_COMMON_ALIASES: dict[str, tuple[str, ...]] = {
    "id": ("index_id", "pairID", "idx"),
    "lang": ("language",),
    "phrases": (),
    "split": (),
    "sentence_id": ("sent_id", "sentence_#", "sentence_idx", "sentence_no", "sentence_number"),
}


@lru_cache(maxsize=4096)
def column_key(name: object) -> str:
    """Normalise a column's name, so that `Text pair ` and `text_pair` are the same."""
    return "_".join(str(name)[:200].lower().replace("-", " ").replace("\ufeff", "").split())


def name_parts(name: str) -> list[str]:
    """Return the names that `subject,body` joins. Any other name is its own only part."""
    parts = [part.strip() for part in name.split(",")]
    return parts if len(parts) > 1 and all(parts) else [name]


def _one_name(column: str, given: object) -> str:
    """Return a list of names as the command line gives it, which is how a model saves it."""
    if not isinstance(given, list | tuple):
        return str(given)
    names = [str(name).strip() for name in given]
    name = ",".join(names)
    if len(names) != 1 and name_parts(name) != names:
        raise CosyError(
            f"The columns to join as {column!r} are {quoted(given)}. "
            "Give one or more names, none of them empty or with a comma."
        )
    return name


@dataclass(frozen=True)
class Columns:
    aliases: Mapping[str, tuple[str, ...]]  # each column, and the other names that files give it
    texts: tuple[tuple[str, ...], ...]  # the columns that hold text, in sets that go together
    answer: str = "label"  # the column that holds the gold answer
    answer_kind: Literal["choice", "choices", "number", "spans"] = "choice"
    reverses_pairs: bool = False  # a bare pair of texts fills the text columns from the last
    has_word_tags: bool = False  # a file may have one line for each word, as in CoNLL
    renames: Mapping[str, str] = field(default_factory=dict)  # the names given with --column
    remembered: Mapping[str, str] = field(default_factory=dict)  # those a model was trained with
    optional_renames: frozenset[str] = frozenset()  # another source has shown they are not typos
    needed: "Columns | None" = None  # in a union, the columns of the current task
    all_answers: frozenset[str] = frozenset()  # in a union, the `answer` of each part

    @classmethod
    def union(cls, parts: Iterable["Columns"]) -> Self:
        parts, aliases = list(parts), dict(_COMMON_ALIASES)
        for column, names in chain.from_iterable(part.aliases.items() for part in parts):
            aliases[column] = tuple(dict.fromkeys((*aliases.get(column, ()), *names)))
        texts = tuple(dict.fromkeys(names for part in parts for names in part.texts))
        return cls(aliases, texts, all_answers=frozenset(part.answer for part in parts))

    def renamed(self, renames: Mapping[str, object]) -> Self:
        if unknown := sorted(map(str, renames.keys() - self.aliases.keys())):
            raise CosyError(
                f"--column takes OURS=YOURS, and {listed(unknown)} is not one of the "
                f"columns that cosy reads: {listed(self.aliases)}."
            )
        names = {column: _one_name(column, name) for column, name in renames.items()}
        return replace(self, renames=names)

    def can_join(self, column: str) -> bool:
        """Return whether the column holds running text, so that several may be joined as it."""
        return column != "tokens" and any(column in names for names in self.texts)

    @property
    def of_task(self) -> "Columns":
        return self.needed or self

    def names(self, column: str) -> tuple[str, ...]:
        given = [self.renames[column]] if column in self.renames else []
        if given and column not in self.optional_renames:
            return tuple(given)
        task = self.needed if self.needed and column in self.needed.aliases else self
        remembered = [self.remembered[column]] if column in self.remembered else []
        return (*given, *remembered, column, *task.aliases[column])

    def known_keys(self) -> set[str]:
        return self._keys([*self.aliases, *self.of_task.aliases])

    def needed_keys(self) -> set[str]:
        return self._keys([*self.of_task.aliases, "id", "lang"])

    def text_keys(self) -> set[str]:
        return self._keys(chain.from_iterable(self.texts))

    def _keys(self, columns: Iterable[str]) -> set[str]:
        keys: set[str] = set()
        for column in columns:
            names = self.names(column)
            parts = chain.from_iterable(map(name_parts, names)) if self.can_join(column) else ()
            keys.update(map(column_key, (*names, *parts)))
        return keys
