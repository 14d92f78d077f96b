"""Records where a table's row is in the user's file, so that the file can be written back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cosy.blocks import Block


@dataclass(frozen=True)
class DelimitedFile:
    csv_separator: str  # a TSV that is written as CSV is meant to change its separator


@dataclass(frozen=True, eq=False)
class Worksheet:
    workbook: bytes
    part: str  # the sheet's name inside the workbook's archive
    header_row: int


@dataclass(frozen=True, eq=False)
class ArrowBatch:
    batch: Any


Origin = DelimitedFile | Worksheet | ArrowBatch


class TableRow(dict[str, object]):
    """Holds cells by column. `number` is the row's in its sheet or file, or its batch index."""

    __slots__ = ("number", "origin")

    def __init__(
        self, cells: Iterable[tuple[str, object]], origin: Origin | None, number: int
    ) -> None:
        super().__init__(cells)
        self.origin, self.number = origin, number


class BlankRow(TableRow):
    """Marks a row that is skipped, except that it gets an empty prediction to keep rows aligned."""


@dataclass(frozen=True, eq=False)
class TableBlock(Block):
    """Holds rows of one table by column, with their numbers."""

    origin: Origin | None
    numbers: Sequence[int]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(super().__getitem__(index), numbers=self.numbers[index])
        return TableRow(super().__getitem__(index).items(), self.origin, self.numbers[index])


def block_of(rows: Sequence[Any]) -> Block:
    """Store rows that have the same keys, and the same origin if they have one."""
    block = Block.of(rows)
    if not isinstance(rows[0], TableRow):
        return block
    return TableBlock(block.columns, len(rows), rows[0].origin, [row.number for row in rows])
