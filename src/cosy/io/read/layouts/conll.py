"""Reads CoNLL files: a token and its tag on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from cosy.errors import CosyError
from cosy.io.read.files import OpenFile
from cosy.io.read.layouts.conllu import entity_key, is_conllu, tagged_words
from cosy.io.read.rows import Broken, Record

SUFFIXES = {".conll", ".conllu", ".iob", ".iob2", ".bio", ".bioes", ".bmes"}

_TAG = re.compile(r"O|[BIESMLU]-\S+")
_COMMENT = re.compile(r"# ?(text|intent|sent_id|id) ?[=:] ?(.*)")
_COMMENT_FIELDS = {"text": "text", "intent": "label", "sent_id": "id", "id": "id"}
_HEADINGS = {"token", "tokens", "word", "words"}
_NEARLY_ALL = 0.9


class Shape(NamedTuple):
    separator: str
    width: int
    token: int
    tag: int
    is_conllu: bool = False
    key: str | None = None  # the attribute that holds the tags in a CoNLL-U file


def conll_shape(
    opening: Sequence[str], file: OpenFile, *, is_expected: bool, needs_tags: bool
) -> Shape | None:
    """Detect the columns. Tags are in the last that looks like them, since chunks come earlier."""
    lines = [line for line in opening if line.strip() and not line.startswith(("#", "-DOCSTART-"))]
    separator = "\t" if 2 * sum("\t" in line for line in lines) > len(lines) else " "
    rows = [_cells(line, separator) for line in lines]
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2 or count < _NEARLY_ALL * len(rows) - 1:
        return None
    whole = [cells for cells in rows if len(cells) == width]
    columns = list(zip(*whole, strict=True))
    tags = [sum(bool(_TAG.fullmatch(cell.strip())) for cell in column) for column in columns]
    tagged = [i for i in range(1, width) if tags[i] >= max(1, _NEARLY_ALL * count - 1)]
    has_spans = any(cell.strip() != "O" for i in tagged for cell in columns[i][1:])
    has_gaps = any(not line.strip() for line in opening[1:-1])
    if not (is_expected or (has_spans and has_gaps)):
        return None
    if not tagged and is_conllu(whole):
        return Shape(separator, width, 1, 9, True, entity_key(whole, file, needs_tags=needs_tags))
    if needs_tags and not tagged and any(cell == "_" or "=" in cell for cell in columns[-1]):
        raise CosyError(f"{file.name} has no column of tags such as O and B-PER. Add one.")
    is_numbered = width > 2 and all(cell.isdecimal() for cell in columns[0][1:])
    return Shape(separator, width, int(is_numbered), max(tagged, default=width - 1))


def _cells(line: str, separator: str) -> list[str]:
    """Split a line into cells. A no-break space is part of a token."""
    return line.split("\t") if separator == "\t" else [cell for cell in line.split(" ") if cell]


def conll_records(lines: Iterable[str], shape: Shape, file: OpenFile) -> Iterator[Record]:
    layout = f"CoNLL, with tokens in column {shape.token + 1} and tags in {shape.tag + 1}"
    file.read_as("CoNLL-U" if shape.is_conllu else layout)
    fields: dict[str, object] = {}
    rows: list[list[str]] = []
    first, fault = 0, None
    for number, line in enumerate(chain(lines, [""]), start=1):
        cells = _cells(line, shape.separator)
        is_whole = len(cells) == shape.width or (shape.separator == "\t" and len(cells) > shape.tag)
        is_tagged = is_whole and _TAG.fullmatch(cells[shape.tag].strip())
        if not line.strip() or line.startswith("-DOCSTART-"):
            if fault or rows:
                yield fault or (f"{file.name}, line {first}", fields | _sentence(rows, shape))
            fields, rows, fault = {}, [], None
        elif line.startswith("#") and not rows and (not is_tagged or _COMMENT.fullmatch(line)):
            if comment := _COMMENT.fullmatch(line):
                fields[_COMMENT_FIELDS[comment[1]]] = comment[2]
        elif not is_whole:
            problem = f"it has {len(cells)} columns, and the others {shape.width}. Fix it."
            fault = fault or (f"{file.name}, line {number}", Broken(problem))
        elif number > 1 or is_tagged or cells[shape.token].lower() not in _HEADINGS:
            first = first if rows else number
            rows.append(cells)


def _sentence(rows: Sequence[Sequence[str]], shape: Shape) -> dict[str, object]:
    if shape.is_conllu:
        words = list(tagged_words((cells[: shape.width] for cells in rows), shape.key))
    else:
        words = [(cells[shape.token], cells[shape.tag].strip()) for cells in rows]
    return {"tokens": [token for token, _ in words], "tags": [tag for _, tag in words]}
