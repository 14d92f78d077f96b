"""Reads the records of JSON Lines, or of one JSON document."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from cosy.errors import CosyError
from cosy.io.read import limits
from cosy.io.read.columns import Columns
from cosy.io.read.files import OpenFile
from cosy.io.read.layouts.clinc import clinc_records, is_clinc
from cosy.io.read.layouts.pandas_json import pandas_rows
from cosy.io.read.layouts.squad import squad_records
from cosy.io.read.lines import without_ending
from cosy.io.read.rows import Broken, Record

_DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"\S")


def json_records(
    lines: Iterable[str], file: OpenFile, first: str, columns: Columns, *, must_end: bool
) -> Iterator[Record]:
    """Read a JSON file, whose first line that is not blank is `first`."""
    lines = map(without_ending, lines)
    is_object = first.startswith("{") and first.endswith("}")
    opens_document = first.startswith("[") or first.endswith(("{", "[", ","))
    is_whole = is_object and first.count("{") <= first.count("}")
    is_line = is_whole or (file.suffix == ".jsonl" and not opens_document)
    if is_line or not first.startswith(("[", "{")):
        values = _json_lines(lines, file.name, must_end)
    else:
        values = _documents(_joined(lines, file.name), file.name)
    return (record for line, value in values for record in _unpacked(value, file, line, columns))


def _joined(lines: Iterable[str], name: str) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        if (size := size + len(line) + 1) > limits.MOST_DOCUMENT_CHARACTERS:
            raise CosyError(
                f"{name}: the JSON is longer than {limits.MOST_DOCUMENT_CHARACTERS:,} characters. "
                "Save it as JSON Lines, with one row a line."
            )
    return "\n".join(kept)


def opens_json(line: str) -> bool:
    return "".join(line[:200].split()).startswith(('{"', '[{"')) or line in {"{", "[", "[{"}


def _json_lines(lines: Iterable[str], name: str, must_end: bool) -> Iterator[tuple[int, object]]:
    """Yield a broken line as one bad row. If it is the last, the file may be truncated."""
    fault = None
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                values, fault = list(_documents(line, name, first_line=number)), None
            except CosyError as error:
                problem = str(error).partition(f"line {number}: ")[2]
                values, fault = [(number, Broken(problem))], error
            yield from values
    if fault and must_end:
        raise fault


def _documents(text: str, name: str, first_line: int = 1) -> Iterator[tuple[int, object]]:
    """Yield consecutive JSON values with their line numbers, however they are laid out."""
    start, end, line = 0, 0, first_line
    while end < len(text) and (character := _NOT_SPACE.search(text, end)):
        line += text.count("\n", start, character.start())
        start = character.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
            if text.count("{", start, end) + text.count("[", start, end) > limits.MOST_JSON_DEPTH:
                _check_depth(value)
        except json.JSONDecodeError as error:
            failed = first_line + error.lineno - 1
            where = f"line {line}" if failed == line else f"line {failed} (begun on line {line})"
            raise CosyError(
                f"{name}, {where}: not valid JSON ({error.msg.removesuffix(' at')} at column "
                f"{error.colno}). Fix or remove it."
            ) from None
        except RecursionError:
            raise CosyError(
                f"{name}, line {line}: the JSON is nested more than {limits.MOST_JSON_DEPTH} deep. "
                "Flatten or remove it."
            ) from None
        except ValueError:
            raise CosyError(f"{name}, line {line}: a number is too long. Quote it.") from None
        yield line, value


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth >= limits.MOST_JSON_DEPTH:
        raise RecursionError
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, (dict, list)):
            _check_depth(child, depth + 1)


def _unpacked(value: object, file: OpenFile, line: int, columns: Columns) -> Iterator[Record]:
    place = f"{file.name}, line {line}"
    match value:
        case Broken() | [str(), dict()]:
            yield place, value
        case dict() if is_clinc(value):
            yield from clinc_records(value, file)
        case dict() if (rows := pandas_rows(value, columns)) is not None:
            file.read_as("pandas")
            yield from _unpacked(rows, file, line, columns)
        case {"data": list(items), **rest} if all(
            isinstance(item, dict) for item in items
        ) and not (any(texts[0] in rest for texts in columns.texts)):
            yield from _unpacked(items, file, line, columns)
        case {"classes": list(), "annotations": list(items)}:
            yield from _unpacked([item for item in items if item], file, line, columns)
        case list(items):
            for number, item in enumerate(items, start=1):
                if isinstance(item, dict) and "paragraphs" in item:
                    yield from squad_records(item["paragraphs"], f"{file.name}, article {number}")
                else:
                    yield f"{file.name}, item {number}", item
        case {"paragraphs": list(paragraphs)}:
            yield from squad_records(paragraphs, place)
        case _:
            yield place, value
