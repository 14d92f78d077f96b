"""Decodes a file's bytes into lines of text."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import chardet

from cosy import progress
from cosy.errors import CosyError, quoted
from cosy.io.read import limits
from cosy.io.read.files import OpenFile, opened

_BLOCK = 1 << 16
_SAMPLE = 1 << 12
_NOT_ASCII = re.compile(rb"[^\n\x80-\xff]{0,200}+[\x80-\xff].*\n?")  # to the end of its line


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    remarks: Counter[str] = Counter()
    with opened(path, remarks, encoding) as file:
        yield from map(without_ending, decoded_lines(file))
    progress.report_remarks(file.name, remarks)


def without_ending(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


def decoded_lines(file: OpenFile) -> Iterator[str]:
    """Yield each line with its ending, as soon as it has arrived."""
    number, parts, size = 0, [], 0
    try:
        for text in _decoded_blocks(file):
            lines = _lines_of(text)
            last = _last_awaited(text, len(lines)) if file.is_live else len(lines) - 1
            # The lines between the first and the last are whole, and seldom need a look.
            is_plain = "\ufeff" not in text and len(text) <= limits.MOST_DOCUMENT_CHARACTERS
            file.ready = iter(plain := lines[1:last] if is_plain else [])
            for index in chain(range(len(lines))[:1], range(1 + len(plain), len(lines))):
                if plain and index == last:
                    number += len(plain)
                    yield from file.ready
                part, file.has_paused = lines[index], file.is_live and index >= last
                parts.append(part)
                if (size := size + len(part)) > limits.MOST_DOCUMENT_CHARACTERS:
                    raise CosyError(
                        f"{file.name}, line {number + 1}: longer than "
                        f"{limits.MOST_DOCUMENT_CHARACTERS:,} characters. "
                        "Save the data as JSON Lines, with one row a line."
                    )
                if part.endswith(("\n", "\r")):
                    # Files joined with `cat` carry a byte order mark on later lines too.
                    yield "".join(parts).removeprefix("\ufeff")
                    number, parts, size = number + 1, [], 0
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        encoding = getattr(error, "encoding", file.encoding)
        encoding = "the encoding of the lines before" if encoding == "charmap" else encoding
        raise CosyError(
            f"{file.name}, line {number + before.count(10) + 1}: this is not text in "
            f"{file.encoding or encoding}. Pass --encoding NAME, or save the file as UTF-8."
        ) from None
    if parts:
        yield "".join(parts).removeprefix("\ufeff")


def _lines_of(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _last_awaited(text: str, count: int) -> int:
    """Return the index of the last whole line with any text, after which a pipe may pause."""
    end = len(text[: max(text.rfind("\n"), 0)].rstrip())
    return count - len(_lines_of(text[end:]))


def _decoded_blocks(file: OpenFile) -> Iterator[str]:
    """Yield decoded text. The first block that is not ASCII decides the encoding."""
    read = file.stream.read1 if file.is_live else file.stream.read
    newlines = io.IncrementalNewlineDecoder(None, translate=False)  # never splits \r from \n
    # A zero among the first four bytes marks UTF-16 or UTF-32.
    while (block := read(_BLOCK)) and not file.encoding and block.isascii() and 0 not in block[:4]:
        yield newlines.decode(block.decode())
    block += b"" if block.endswith(b"\n") or 0 in block[:4] else file.stream.readline(_BLOCK)
    decoder = codecs.getincrementaldecoder(file.encoding or _detect_encoding(block, file))()
    while block:
        yield newlines.decode(decoder.decode(block))
        block = read(_BLOCK)
    yield newlines.decode(decoder.decode(b"", final=True), final=True)


def _detect_encoding(block: bytes, file: OpenFile) -> str:
    # Long stretches of English would outvote the few lines that show the encoding.
    sample = block if 0 in block[:4] else b"".join(_NOT_ASCII.findall(block))[:_SAMPLE]
    guess = chardet.detect(sample, prefer_superset=True, compat_names=False)
    encoding = guess["encoding"] or "utf-8"
    if not encoding.startswith("utf"):
        words = sample.decode(encoding, "replace").split()
        shown = quoted(next((word for word in words if not word.isascii()), ""))
        file.remarks[f"decoded as {encoding}, as in {shown}. If wrong, pass --encoding NAME"] = 0
    return encoding


def check_encoding(name: str | None) -> None:
    try:
        "a".encode("utf-8" if name is None else name)
    except (LookupError, ValueError):
        raise CosyError(
            f"There is no encoding {quoted(name)}. Name one such as utf-8, cp1251 or shift_jis."
        ) from None
