"""Finds files and opens them, decompressing gzip."""

import glob
import gzip
import io
import os
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from cosy import progress
from cosy.errors import CosyError, first_line
from cosy.io.read import limits

STANDARD_INPUT = Path("-")

_GZIP_MAGIC = b"\x1f\x8b"
_DEFLATE_PACKS_AT_MOST = 1032


@dataclass
class OpenFile:
    """Holds a file being read. `remarks` counts what was skipped, repaired or inferred."""

    name: str
    suffix: str
    stream: io.BufferedReader
    remarks: Counter[str]
    encoding: str | None  # as the user named it
    role: str  # train, dev or test, for a file that holds several splits
    is_live: bool  # it is a pipe whose sender may wait for each prediction
    has_paused: bool = False  # the line just read is the last that a live pipe has sent so far
    in_stretches: bool = False  # a table's ordinary rows may come many at once
    # The next lines, which have been decoded, so that taking them can neither wait nor fail.
    ready: Iterator[str] = field(default_factory=lambda: iter(()))

    def read_as(self, layout: str) -> None:
        self.remarks[progress.READ_AS + layout] = 0


def expand(pattern: str | os.PathLike[str], *, may_be_text: bool = False) -> list[Path]:
    """Return the file with that name, or else the files that match it as a glob."""
    name = os.fspath(pattern)
    path = Path(os.path.expanduser(name))
    # Unlike Path's methods, os.path does not raise on a name that is too long.
    if os.path.isdir(path):
        suffixes = Counter(file.suffix for file in path.iterdir() if file.is_file()).most_common(1)
        example = path / (f"*{suffixes[0][0]}" if suffixes else "*/*")
        raise CosyError(f"{name} is a folder. Name its files, as in '{example}'.")
    if path == STANDARD_INPUT or os.path.exists(path):
        return [path]
    # Path.glob refuses absolute patterns.
    matches = sorted(map(Path, glob.glob(str(path), recursive=True)))
    # Office keeps a lock file, `~$name`, beside an open workbook.
    if files := [path for path in matches if not path.is_dir() and not path.name.startswith("~$")]:
        return files
    advice = " If it is a text, pipe it in, or in Python put it in a list." if may_be_text else ""
    raise CosyError(f"No file is named or matches {name[:200]}. Check the path.{advice}")


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def opened(
    path: Path, remarks: Counter[str], encoding: str | None, role: str = "test", live: bool = False
) -> Iterator[OpenFile]:
    """Open a file or standard input. With `live`, a pipe's lines are read as they arrive."""
    name, suffix = display_name(path), Path(path.name.lower().removesuffix(".gz")).suffix
    is_file = path != STANDARD_INPUT
    stream: Any
    try:
        with path.open("rb") if is_file else nullcontext(sys.stdin.buffer) as stream:
            is_live = live and not stream.seekable()
            if stream.peek(2).startswith(_GZIP_MAGIC):
                size = path.stat().st_size if is_file else 0
                if is_file and stream.seekable():
                    limits.check_expansion(name, size, _stated_size(stream))
                stream, is_live = io.BufferedReader(_Gunzipped(stream, name, size)), False
            yield OpenFile(name, suffix, stream, remarks, encoding, role, is_live)
    except OSError as error:
        raise CosyError(f"Cannot read {name}: {error.strerror}.") from None


def _stated_size(stream: IO[bytes]) -> int:
    """Return the size, modulo 4 GiB, that a gzip file ends with.

    A truncated file ends with any bytes, so a size that deflate cannot reach is ignored.
    """
    packed = stream.seek(0, os.SEEK_END)
    stream.seek(max(0, packed - 4))
    stated = int.from_bytes(stream.read(4), "little")
    stream.seek(0)
    return stated if stated <= _DEFLATE_PACKS_AT_MOST * packed else 0


class _Gunzipped(io.RawIOBase):
    def __init__(self, stream: IO[bytes], name: str, compressed_bytes: int) -> None:
        self._file = gzip.GzipFile(fileobj=stream)
        self._name, self._compressed_bytes = name, compressed_bytes
        self._lines = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self._file.read1(len(buffer))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise CosyError(
                f"{self._name} is cut short or damaged after line {self._lines:,} "
                f"({first_line(error)}). Copy it again."
            ) from None
        limits.check_expansion(self._name, self._compressed_bytes, self._file.tell())
        self._lines += chunk.count(b"\n")
        buffer[: len(chunk)] = chunk
        return len(chunk)
