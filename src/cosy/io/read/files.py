"""Finding files, and opening them whether gzipped or not."""

import glob
import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from cosy import progress
from cosy.errors import CosyError, first_line
from cosy.io.read import limits

STANDARD_INPUT = Path("-")

_GZIP_MAGIC = b"\x1f\x8b"
_DEFLATE_PACKS_AT_MOST = 1032


@dataclass
class Flow:
    """Whether the line just read is the last that an open pipe has sent so far."""

    has_paused: bool = False


@dataclass(frozen=True)
class OpenFile:
    """`remarks` counts what a reader skipped, repaired or had to infer."""

    name: str
    suffix: str
    stream: io.BufferedReader
    remarks: Counter[str]
    role: str = "test"  # or train or dev, for a file that holds several splits
    flow: Flow | None = None  # of a pipe whose rows are awaited
    encoding: str | None = None  # as the user named it

    def read_as(self, layout: str) -> None:
        self.remarks[progress.READ_AS + layout] = 0

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        if self.stream.seekable():
            yield self.stream
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(self.stream, copy)
                copy.seek(0)
                yield copy


def expand(pattern: str | os.PathLike[str], *, may_be_text: bool = False) -> list[Path]:
    """The file of that name, else those that match it as a glob."""
    name = os.fspath(pattern)
    path = Path(os.path.expanduser(name))
    # Unlike those of Path, these tests do not raise on a name that is too long.
    if os.path.isdir(path):
        kinds = Counter(own.suffix for own in path.iterdir() if own.is_file()).most_common(1)
        example = path / (f"*{kinds[0][0]}" if kinds else "*/*")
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
    path: Path,
    remarks: Counter[str],
    role: str = "test",
    flow: Flow | None = None,
    encoding: str | None = None,
) -> Iterator[OpenFile]:
    name, suffix = display_name(path), Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        with ExitStack() as stack:
            is_file = path != STANDARD_INPUT
            stream: Any = stack.enter_context(path.open("rb")) if is_file else sys.stdin.buffer
            flow = None if stream.seekable() else flow
            if stream.peek(2).startswith(_GZIP_MAGIC):
                most = limits.most_expanded_bytes(path.stat().st_size if is_file else 0)
                if is_file and stream.seekable() and _stated_size(stream) > most:
                    raise limits.expands_too_far(name, most)
                stream, flow = io.BufferedReader(_Gunzipped(stream, name, most)), None
            yield OpenFile(name, suffix, stream, remarks, role, flow, encoding)
    except OSError as error:
        raise CosyError(f"Cannot read {name}: {error.strerror}.") from None


def _stated_size(stream: IO[bytes]) -> int:
    """gzip ends with its size, less any whole 4 GiB. A file that is cut short ends with anything,
    so no more is believed than the format can pack."""
    packed = stream.seek(0, os.SEEK_END)
    stream.seek(max(0, packed - 4))
    stated = int.from_bytes(stream.read(4), "little")
    stream.seek(0)
    return stated if stated <= _DEFLATE_PACKS_AT_MOST * packed else 0


class _Gunzipped(io.RawIOBase):
    def __init__(self, stream: IO[bytes], name: str, most_bytes: int) -> None:
        self._file = gzip.GzipFile(fileobj=stream)
        self._name, self._most_bytes = name, most_bytes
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
        if self._file.tell() > self._most_bytes:
            raise limits.expands_too_far(self._name, self._most_bytes)
        self._lines += chunk.count(b"\n")
        buffer[: len(chunk)] = chunk
        return len(chunk)
