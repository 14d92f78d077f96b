"""Records where a table's row is in the user's file, so that the file can be written back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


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
