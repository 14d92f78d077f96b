"""The records in a file of any format. Its content counts for more than its name."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from cosy.errors import CosyError
from cosy.io.read.columns import Columns
from cosy.io.read.delimited import delimited_records, opening_lines, opens_table
from cosy.io.read.files import Flow, OpenFile, opened
from cosy.io.read.json_records import json_records, opens_json
from cosy.io.read.layouts import conll
from cosy.io.read.layouts.class_folders import class_folder_records
from cosy.io.read.layouts.fasttext import fasttext_records, opens_fasttext
from cosy.io.read.layouts.rasa import rasa_records
from cosy.io.read.lines import decoded_lines, without_ending
from cosy.io.read.rows import Record

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab"}
_UNREAD_KINDS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}


def read_records(
    path: Path,
    wanted: Columns,
    remarks: Counter[str],
    *,
    role: str,
    plain_text: bool,
    flow: Flow | None,
    encoding: str | None,
) -> Iterator[Record]:
    """With `plain_text`, a file that is neither JSON nor a table gives each line as a string."""
    if os.path.isdir(path):
        yield from class_folder_records(path, remarks, encoding)
        return
    with opened(path, remarks, role, flow, encoding) as file:
        start = file.stream.peek(8)
        for magic, kind in _UNREAD_KINDS.items():
            if start.startswith(magic):
                raise CosyError(f"{file.name} is {kind}. Save it as JSON Lines, CSV or xlsx.")
        # These two libraries are slow to import.
        if start.startswith(b"PK\x03\x04") or file.suffix == ".xlsx":
            from cosy.io.read.workbook import workbook_records

            yield from workbook_records(file, wanted)
        elif start.startswith(b"PAR1\x15") or file.suffix == ".parquet":
            from cosy.io.read.arrow import parquet_records

            yield from parquet_records(file)
        elif start.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
            from cosy.io.read.arrow import arrow_records

            yield from arrow_records(file)
        else:
            yield from _text_records(file, wanted, plain_text)


def _text_records(file: OpenFile, wanted: Columns, plain_text: bool) -> Iterator[Record]:
    rest = decoded_lines(file)
    blanks, first = 0, []
    for line in rest:
        if line.strip():
            first = [line]
            break
        blanks += 1
    lines = chain(("\n" for _ in range(blanks)), first, rest)
    opening = "".join(first).strip()
    is_prose = plain_text and file.suffix == ".txt"
    if file.suffix in _JSON_SUFFIXES or (opens_json(opening) and not is_prose):
        return json_records(
            map(without_ending, lines), file, opening, wanted, must_end=not plain_text
        )
    if file.suffix in {".yml", ".yaml"}:
        return rasa_records("".join(lines), file)
    if opens_fasttext(opening):
        return fasttext_records(lines, file)
    is_table = file.suffix in _TABLE_SUFFIXES or opens_table(opening, wanted)
    if plain_text and not is_table and file.suffix not in conll.SUFFIXES:
        numbered = enumerate(map(without_ending, lines), start=1)
        return ((f"{file.name}, line {number}", line) for number, line in numbered)
    return _table_or_conll(lines, file, wanted, plain_text)


def _table_or_conll(
    lines: Iterator[str], file: OpenFile, wanted: Columns, plain_text: bool
) -> Iterator[Record]:
    opening = opening_lines(lines, file)
    bare = list(map(without_ending, opening))
    is_for_tags = wanted.needed is not None and "tags" in wanted.needed.aliases
    has_header = any(opens_table(line, wanted) for line in bare[:1])
    if file.suffix == ".txt" and not has_header and any(map(opens_fasttext, bare)):
        return fasttext_records(chain(opening, lines), file)  # its first lines have no label
    has_gaps = "" in map(str.strip, bare[1:-1])
    is_expected = file.suffix in conll.SUFFIXES or (is_for_tags and has_gaps and not has_header)
    needs_tags = is_for_tags and not plain_text
    if shape := conll.conll_shape(bare, file, is_expected=is_expected, needs_tags=needs_tags):
        return conll.conll_records(map(without_ending, chain(opening, lines)), shape, file)
    return delimited_records(opening, lines, file, wanted)
