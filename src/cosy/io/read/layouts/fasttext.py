"""Reads fastText's lines, such as `__label__billing The text`. The labels may be anywhere."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from cosy.errors import CosyError
from cosy.io.read.files import OpenFile
from cosy.io.read.rows import Record

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_COMMENT = re.compile(r"(?<!\S)__comment__.*", re.DOTALL)
# doccano writes its lines as a CSV file of one column, so it quotes those with a comma.
_QUOTED = re.compile(r'"__label__[^\s"]+\s')


def opens_fasttext(line: str) -> bool:
    """Tell a fastText line from a table's row, such as `__label__a,Text` or `"Text",__label__a`."""
    label = _LABEL.search(line.removeprefix('"'))
    if not label or len(line.split(maxsplit=1)) < 2:
        return False
    return not re.search('[,;"]', label[1]) and not line[: label.start()].rstrip().endswith('",')


def fasttext_records(lines: Iterable[str], file: OpenFile) -> Iterator[Record]:
    file.read_as("fastText")
    numbered = enumerate((line.rstrip() + "\n" for line in lines), start=1)
    for number, line in numbered:
        place = f"{file.name}, line {number}"
        if _QUOTED.match(line):
            try:
                rows = csv.reader(chain([line], (text for _, text in numbered)), strict=True)
                line = ",".join(next(rows))
            except csv.Error:
                raise CosyError(f"{place}: its quotation marks do not pair. Fix them.") from None
        if line := _COMMENT.sub("", line).strip():
            labels = _LABEL.findall(line) or None
            yield place, {"text": _LABEL.sub("", line).strip(), "label": labels}
