"""What a parser must provide."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from cosy.syntax.parse import Parse


class Parser(Protocol):
    needs_whole_texts: bool  # it cannot parse just the start of a text that is cut

    @property
    def identity(self) -> str:
        """Changes whenever the parses could."""

    def parse(self, texts: Sequence[str]) -> list[Parse]: ...

    def save(self, folder: Path) -> None:
        """Write what a saved model needs in order to parse the same way again."""
