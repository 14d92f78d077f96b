"""Keeps a list on disk, for when there may be more rows than fit in memory."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """Stores items that can be iterated any number of times, by one iterator at a time."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0

    def append(self, item: Item) -> None:
        self._file.seek(0, os.SEEK_END)
        pickler = pickle.Pickler(self._file)
        pickler.fast = True  # remembering every cell, in case it recurs, would triple the time
        pickler.dump(item)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))

    def close(self) -> None:
        with suppress(OSError):  # a full disk fails the last flush, which nobody will read
            self._file.close()
