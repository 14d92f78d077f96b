"""Defines a run of input rows, whose cells can be read without making a `Row` for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from cosy.blocks import Block
from cosy.io.read.origins import block_of
from cosy.io.read.rows import Row, row_id
from cosy.io.read.stretches import characters_in


@dataclass(frozen=True)
class Run:
    """A run's rows differ only in their cells, their places and their positions."""

    first: Row
    cells: Block  # the user's own, to write back
    row: Callable[[int], Row]
    characters: int
    is_awaited: bool = False  # as a row may be

    @classmethod
    def of(cls, row: Row) -> Self:
        cells = block_of([row.original_cells])
        return cls(row, cells, lambda _: row, characters_in(row.fields), row.is_awaited)

    def __len__(self) -> int:
        return len(self.cells)

    def values(self, column: str) -> Sequence[object]:
        """Return each row's value of a column that they have. The run must have several rows."""
        return self.first.values_in(column, self.cells.columns)

    @property
    def ids(self) -> Sequence[object]:
        positions = range(self.first.position, self.first.position + len(self))
        if not self.first.has("id"):
            return positions
        values = self.values("id")
        are_names = set(map(type, values)) == {str} and all(values)
        return values if are_names else list(map(row_id, values, positions))
