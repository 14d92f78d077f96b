"""A file's bytes to lines of text."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from cosy import progress
from cosy.errors import CosyError
from cosy.io.read import limits
from cosy.io.read.files import OpenFile, opened

_UNDECODED = re.compile("[\udc80-\udcff]")
_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")
# How other code pages look when read as Windows-1252: Cyrillic, Greek and Arabic as words of
# accented letters, Chinese as runs of symbols, Turkish and Polish as odd signs inside words.
_NOT_WESTERN = re.compile(
    r"[À-ÿ]{4}|\b[À-ÿ]{2,}\b|[^\x00-\x7f]{6}|[ðþýÐÞÝƒ]|[a-zA-Z][¹³¿±¶¼¾£¥¯¤¦¨¸][a-zA-Z]"
)


def read_lines(path: Path) -> Iterator[str]:
    remarks: Counter[str] = Counter()
    with opened(path, remarks) as file:
        yield from decoded_lines(file)
    progress.warn_of(file.name, remarks)


def decoded_lines(file: OpenFile) -> Iterator[str]:
    """Lines without their endings, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    encoding = _unicode_encoding(file.stream.peek(4)[:4])
    # Bad bytes are let through, to be dealt with on their own line.
    errors = "surrogateescape" if encoding == "utf-8" else "strict"
    text = io.TextIOWrapper(file.stream, encoding, errors)
    most, number, has_utf8, has_other = limits.MOST_DOCUMENT_CHARACTERS, 0, False, False
    try:
        for number, line in enumerate(iter(partial(text.readline, most + 1), ""), start=1):
            if len(line) > most:
                raise CosyError(
                    f"{file.name}, line {number}: longer than {most:,} characters. "
                    "Save the data as JSON Lines, with one row a line."
                )
            if not line.isascii():
                has_utf8 = has_utf8 or bool(_BEYOND_ASCII.search(line))
                has_other = has_other or bool(_UNDECODED.search(line))
                if has_other:
                    line = _western(line, file, number, is_mixed=has_utf8)
            # Files joined with `cat` carry a byte order mark on later lines too.
            yield line.removesuffix("\n").removeprefix("\ufeff")
    except UnicodeError:
        raise CosyError(
            f"{file.name} is cut short or damaged after line {number}: it is not whole "
            f"{encoding.upper()} text. Copy it again."
        ) from None
    finally:
        with suppress(ValueError):  # already closed
            text.detach()  # leaves standard input open


def _unicode_encoding(start: bytes) -> str:
    if start in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE):
        return "utf-32"
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    match [byte == 0 for byte in start]:
        case [False, True, False, True]:
            return "utf-16-le"
        case [True, False, True, False]:
            return "utf-16-be"
    return "utf-8"


def _western(line: str, file: OpenFile, number: int, *, is_mixed: bool) -> str:
    """Any bytes decode as Windows-1252, so it is taken only where the result looks right."""
    text = line.encode(errors="surrogateescape").decode("cp1252", errors="replace")
    if is_mixed or "\ufffd" in text or _NOT_WESTERN.search(text):
        raise CosyError(
            f"{file.name}, line {number}: the file is not UTF-8 throughout, and does not look like "
            "Windows-1252. Save it as UTF-8."
        )
    file.remarks["lines read as Windows-1252 (if that is wrong, save the file as UTF-8)"] += 1
    return text
