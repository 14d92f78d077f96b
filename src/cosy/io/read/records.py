"""Detects a file's format and reads its records. The content counts for more than the name."""

from collections.abc import Iterator
from itertools import chain, repeat

from cosy.errors import CosyError
from cosy.io.read.columns import Columns
from cosy.io.read.delimited import delimited_records, opening_lines, opens_table
from cosy.io.read.files import OpenFile
from cosy.io.read.json_records import json_records, opens_json
from cosy.io.read.layouts import conll
from cosy.io.read.layouts.fasttext import fasttext_records, opens_fasttext
from cosy.io.read.layouts.rasa import rasa_records
from cosy.io.read.lines import decoded_lines, without_ending
from cosy.io.read.rows import Record

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab"}
_UNSUPPORTED_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}


def file_records(file: OpenFile, columns: Columns, plain_text: bool) -> Iterator[Record]:
    """Read the records. With `plain_text`, those of a file of no known format are its lines."""
    start = file.stream.peek(8)
    for magic, kind in _UNSUPPORTED_FORMATS.items():
        if start.startswith(magic):
            raise CosyError(f"{file.name} is {kind}. Save it as JSON Lines, CSV or xlsx.")
    # These two libraries are slow to import.
    if start.startswith(b"PK\x03\x04") or file.suffix == ".xlsx":
        from cosy.io.read.workbook import workbook_records

        return workbook_records(file, columns)
    is_parquet = start.startswith(b"PAR1\x15") or file.suffix == ".parquet"
    if is_parquet or start.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        from cosy.io.read.arrow import arrow_records

        return arrow_records(file, is_parquet=is_parquet)
    return _text_records(file, columns, plain_text)


def _text_records(file: OpenFile, columns: Columns, plain_text: bool) -> Iterator[Record]:
    rest = decoded_lines(file)
    blanks = 0
    while (line := next(rest, None)) is not None and not line.strip():
        blanks += 1
    lines = chain(repeat("\n", blanks), [line] if line else [], rest)
    opening = (line or "").strip()
    is_prose = plain_text and file.suffix == ".txt"
    if file.suffix in _JSON_SUFFIXES or (opens_json(opening) and not is_prose):
        return json_records(lines, file, opening, columns, must_end=not plain_text)
    if file.suffix in {".yml", ".yaml"}:
        return rasa_records("".join(lines), file)
    if opens_fasttext(opening):
        return fasttext_records(lines, file)
    is_table = file.suffix in _TABLE_SUFFIXES or opens_table(opening, columns)
    if plain_text and not is_table and file.suffix not in conll.SUFFIXES:
        numbered = enumerate(map(without_ending, lines), start=1)
        return ((f"{file.name}, line {number}", line) for number, line in numbered)
    return _table_or_conll(lines, file, columns, plain_text)


def _table_or_conll(
    lines: Iterator[str], file: OpenFile, columns: Columns, plain_text: bool
) -> Iterator[Record]:
    opening = opening_lines(lines, file)
    bare = list(map(without_ending, opening))
    has_word_tags = columns.of_task.has_word_tags
    has_header = any(opens_table(line, columns) for line in bare[:1])
    if file.suffix == ".txt" and not has_header and any(map(opens_fasttext, bare)):
        return fasttext_records(chain(opening, lines), file)  # its first lines have no label
    has_gaps = "" in map(str.strip, bare[1:-1])
    is_expected = file.suffix in conll.SUFFIXES or (has_word_tags and has_gaps and not has_header)
    needs_tags = has_word_tags and not plain_text
    if shape := conll.conll_shape(bare, file, is_expected=is_expected, needs_tags=needs_tags):
        return conll.conll_records(map(without_ending, chain(opening, lines)), shape, file)
    return delimited_records(opening, lines, file, columns)
