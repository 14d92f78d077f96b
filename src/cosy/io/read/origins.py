"""Where a table's row stands in the user's file, so that the file can be written back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class DelimitedFile:
    separator: str
    is_csv: bool  # a TSV that is written as CSV is meant to change its separator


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
    """The cells by column. `number` is a sheet's own, or the row's index in its batch or file."""

    __slots__ = ("number", "origin")

    def __init__(
        self, cells: Iterable[tuple[str, object]], origin: Origin | None, number: int
    ) -> None:
        super().__init__(cells)
        self.origin, self.number = origin, number


class BlankRow(TableRow):
    """It gets an empty prediction, so that later rows keep their places, and is else skipped."""

    __slots__ = ()
