"""An example: a row that a task has checked."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Gold = TypeVar("Gold")


@dataclass(frozen=True, slots=True)
class Example(Generic[Gold]):
    """`texts[0]` is what related rows share: the text, the premise or the passage."""

    id: object
    lang: str
    place: str
    texts: tuple[str, ...]
    gold: Gold | None = None

    @property
    def group(self) -> str:
        """Rows of one group must not lie on both sides of a split."""
        return " ".join(self.texts[0].casefold().split())
