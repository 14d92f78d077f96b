"""A list that waits on disk, for when there may be more rows than memory."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """It can be gone through any number of times, one at a time."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0

    def append(self, item: Item) -> None:
        self._file.seek(0, os.SEEK_END)
        pickle.dump(item, self._file)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))

    def close(self) -> None:
        with suppress(OSError):  # nobody will read what a full disk did not take
            self._file.close()
