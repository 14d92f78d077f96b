"""What a parser must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from cosy.syntax.parse import Parse


class Parser(ABC):
    needs_whole_texts = False  # true if it cannot parse just the start of a text that is cut

    @property
    @abstractmethod
    def identity(self) -> str:
        """Changes whenever the parses could."""

    @property
    def saved_identity(self) -> str:
        """That of the copy which `save` writes."""
        return self.identity

    @abstractmethod
    def parse(self, texts: Sequence[str]) -> list[Parse]: ...

    def for_language(self, lang: str) -> "Parser":
        return self

    def save(self, folder: Path) -> None:  # noqa: B027
        """Write what a saved model needs in order to parse the same way again, if anything."""
