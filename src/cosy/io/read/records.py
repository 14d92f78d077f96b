"""The records in a file of any format. Its content counts for more than its name."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from cosy.errors import CosyError
from cosy.io.read.columns import Columns
from cosy.io.read.delimited import delimited_records, opens_table
from cosy.io.read.files import OpenFile, opened
from cosy.io.read.json_records import json_records, opens_json
from cosy.io.read.lines import decoded_lines
from cosy.io.read.rows import Record

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab"}
_UNREAD_KINDS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow file",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}


def read_records(
    path: Path, wanted: Columns, remarks: Counter[str], *, plain_text: bool
) -> Iterator[Record]:
    """With `plain_text`, a file that is neither JSON nor a table gives each line as a string."""
    with opened(path, remarks) as file:
        start = file.stream.peek(8)
        for magic, kind in _UNREAD_KINDS.items():
            if start.startswith(magic):
                raise CosyError(f"{file.name} is {kind}. Save it as JSON Lines, CSV or xlsx.")
        # These two libraries are slow to import.
        if start.startswith(b"PK\x03\x04") or file.suffix == ".xlsx":
            from cosy.io.read.workbook import workbook_records

            yield from workbook_records(file, wanted)
        elif start.startswith(b"PAR1\x15") or file.suffix == ".parquet":
            from cosy.io.read.parquet import parquet_records

            yield from parquet_records(file)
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
    lines = chain(("" for _ in range(blanks)), first, rest)
    opening = "".join(first).strip()
    is_prose = plain_text and file.suffix == ".txt"
    if file.suffix in _JSON_SUFFIXES or (opens_json(opening) and not is_prose):
        return json_records(lines, file.name, opening)
    if file.suffix in _TABLE_SUFFIXES or not plain_text or opens_table(opening, wanted):
        return delimited_records(lines, file, wanted)
    return ((f"{file.name}, line {number}", line) for number, line in enumerate(lines, start=1))
