"""Finding files and decoding their lines."""

import codecs
import glob
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cosy.errors import CosyError, first_line

STANDARD_INPUT = Path("-")

_GZIP_MAGIC = b"\x1f\x8b"


def expand(pattern: str | os.PathLike[str]) -> list[Path]:
    """The file of that name, else those that match it as a glob."""
    name = os.fspath(pattern)
    path = Path(name).expanduser()
    if path == STANDARD_INPUT or (path.exists() and not path.is_dir()):
        return [path]
    if name.startswith("hf:"):
        raise CosyError(f"{name}: Hub data sets cannot be read yet. Save it as JSON Lines first.")
    if path.is_dir():
        raise CosyError(f"{name} is a folder. Name its files, as in '{path / '*.jsonl'}'.")
    # Path.glob refuses absolute patterns.
    matches = sorted(map(Path, glob.glob(str(path), recursive=True)))
    if files := [match for match in matches if not match.is_dir()]:
        return files
    raise CosyError(f"No file is named or matches {name}. Check the path.")


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_lines(path: Path) -> Iterator[str]:
    """Lines without their endings, from UTF-8 or marked UTF-16, gzipped or not."""
    name = display_name(path)
    number = 0
    try:
        with ExitStack() as stack:
            for number, line in enumerate(_open_text(path, stack), start=1):
                try:
                    line.encode()
                except UnicodeEncodeError:
                    raise CosyError(
                        f"{name}, line {number}: this is not UTF-8 text. Save the file as UTF-8."
                    ) from None
                # Files joined with `cat` carry a byte order mark on later lines too.
                yield line.removesuffix("\n").removeprefix("\ufeff")
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise CosyError(
            f"{name} is cut short or damaged after line {number} ({first_line(error)}). "
            "Copy it again."
        ) from None
    except OSError as error:
        raise CosyError(f"Cannot read {name}: {error.strerror}.") from None


def _open_text(path: Path, stack: ExitStack) -> io.TextIOWrapper:
    raw: Any = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
    if raw.peek(2).startswith(_GZIP_MAGIC):
        raw = stack.enter_context(gzip.GzipFile(fileobj=raw))
    if raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = io.TextIOWrapper(raw, "utf-16")
    else:
        # Bad bytes are let through, to be reported with the number of their line.
        text = io.TextIOWrapper(raw, "utf-8", errors="surrogateescape")
    stack.callback(text.detach)  # leaves standard input open
    return text
