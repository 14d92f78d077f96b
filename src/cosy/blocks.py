"""Store rows by column, so that a million of them need no million dictionaries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, repeat
from typing import Any, Self, overload


@dataclass(frozen=True, eq=False)
class Block(Sequence[dict[str, Any]]):
    """A block is a sequence of rows that have the same keys in the same order."""

    columns: Mapping[str, Sequence[Any]]
    size: int

    @staticmethod
    def of(rows: Sequence[Mapping[str, Any]]) -> "Block":
        """Store rows that are known to have the same keys."""
        columns = zip(*(row.values() for row in rows), strict=True)
        return Block(dict(zip(rows[0], columns, strict=True)), len(rows))

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[dict[str, Any]]:
        values = zip(*self.columns.values(), strict=True) if self.columns else repeat((), self.size)
        return map(dict, map(zip, repeat(tuple(self.columns)), values))

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: int | slice) -> dict[str, Any] | Self:
        cells = {name: column[index] for name, column in self.columns.items()}
        if isinstance(index, int):
            return cells
        return replace(self, columns=cells, size=len(range(self.size)[index]))


def equal_stretches(keys: Iterable[object]) -> Iterator[slice]:
    """Yield the slice of each stretch of equal keys."""
    end = 0
    for _, group in groupby(keys):
        yield slice(end, end := end + len(list(group)))
