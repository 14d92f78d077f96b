"""Define the interface of a parser."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from cosy.syntax.parse import Parse


class Parser(ABC):
    needs_whole_texts = False  # true if it cannot parse just the start of a truncated text

    @property
    @abstractmethod
    def identity(self) -> str:
        """Return a cache key, which must change whenever the parses could."""

    @property
    def saved_identity(self) -> str:
        """Return the identity of the copy that `save` writes."""
        return self.identity

    @abstractmethod
    def parse(self, texts: Sequence[str]) -> list[Parse]: ...

    def for_language(self, lang: str) -> "Parser":
        return self

    def save(self, folder: Path) -> None:  # noqa: B027
        """Write what a saved model needs in order to parse the same way again, if anything."""
