"""fastText's lines: `__label__billing The text`."""

import re
from collections.abc import Iterable, Iterator

from cosy.io.read.files import OpenFile
from cosy.io.read.rows import Record

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def opens_fasttext(line: str) -> bool:
    return (
        line.startswith("__label__")
        and len(line.split(maxsplit=1)) > 1
        and "," not in line.split()[0]
    )


def fasttext_records(lines: Iterable[str], file: OpenFile) -> Iterator[Record]:
    file.read_as("fastText")
    for number, line in enumerate(lines, start=1):
        if line.strip():
            fields = {"text": _LABEL.sub("", line).strip(), "label": _LABEL.findall(line) or None}
            yield f"{file.name}, line {number}", fields
