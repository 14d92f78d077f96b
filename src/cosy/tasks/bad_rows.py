"""A few bad rows are skipped. Many say that the file is not what we take it for."""

from cosy.errors import CosyError, RowError
from cosy.io.read.sources import Source

MOST_BAD_SHARE = 0.1
_ROWS_THAT_EXCUSE_ONE = 5
_NAMED = 3


class BadRows:
    def __init__(self, source: Source) -> None:
        self._source, self._count = source, 0
        self._first: list[RowError] = []

    def add(self, error: RowError) -> None:
        self._count += 1
        self._first = [*self._first, error][:_NAMED]

    def judge(self, rows: int) -> None:
        """Refuse the source, or say in its remarks what was skipped."""
        if not self._count:
            return
        if self._count > max(MOST_BAD_SHARE * rows, rows >= _ROWS_THAT_EXCUSE_ONE):
            many = f" {self._count:,} of {rows:,} rows are bad." if 1 < self._count < rows else ""
            raise CosyError(f"{self._first[0]}{many}")
        self._source.remarks["bad rows skipped"] = self._count
        for error in self._first:
            place = str(error).removeprefix(f"{self._source.name}, ")
            self._source.remarks[place.removesuffix(".")] = 0
