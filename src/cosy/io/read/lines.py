"""A file's bytes to lines of text."""

import codecs
import io
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import chardet

from cosy import progress
from cosy.errors import CosyError, quoted
from cosy.io.read import limits
from cosy.io.read.files import OpenFile, opened

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_BLOCK = 1 << 16


def read_lines(path: Path) -> Iterator[str]:
    remarks: Counter[str] = Counter()
    with opened(path, remarks) as file:
        yield from map(without_ending, decoded_lines(file))
    progress.warn_of(file.name, remarks)


def without_ending(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


def decoded_lines(file: OpenFile) -> Iterator[str]:
    """Each with its ending, and as soon as it has come in."""
    number, parts, size = 0, [], 0
    try:
        for text in _decoded_blocks(file):
            left = len(text[: max(text.rfind("\n"), 0)].rstrip())
            for part in io.StringIO(text, newline=""):
                left -= len(part)
                if file.flow:
                    file.flow.has_paused = left <= 0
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
        raise CosyError(
            f"{file.name}, line {number + before.count(10) + 1}: the file is not UTF-8 "
            "throughout, nor whole in another encoding that we read. Save it as UTF-8."
        ) from None
    if parts:
        yield "".join(parts).removeprefix("\ufeff")


def _decoded_blocks(file: OpenFile) -> Iterator[str]:
    """The encoding is settled by the first line that is not ASCII, however late it comes."""
    decoder = io.IncrementalNewlineDecoder(None, translate=False)  # never parts \r from \n
    while (block := file.stream.read1(_BLOCK)).isascii() and 0 not in block[:4] and block:
        yield decoder.decode(block.decode())
    block += b"" if block.endswith(b"\n") or 0 in block[:4] else file.stream.readline(_BLOCK)
    lines = [block] if 0 in block[:4] else block.splitlines()
    sample = next((line for line in lines if not line.isascii()), block)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
    if (encoding := found["encoding"] or "utf-8") == "cp1252":
        word = next(word for word in sample.split() if not word.isascii())
        shown = quoted(word.decode(encoding, "replace"))
        file.remarks[f"taken for Windows-1252, as in {shown}. If not, save it as UTF-8"] = 0
    characters = codecs.getincrementaldecoder(encoding)()
    while block:
        yield decoder.decode(characters.decode(block))
        block = file.stream.read1(_BLOCK)
    yield decoder.decode(characters.decode(b"", final=True), final=True)
