"""The records in JSON Lines, or in one JSON document."""

import json
from collections.abc import Iterable, Iterator

from cosy.errors import CosyError
from cosy.io.read import limits
from cosy.io.read.columns import Columns
from cosy.io.read.files import OpenFile
from cosy.io.read.layouts.clinc import clinc_records, is_clinc
from cosy.io.read.layouts.pandas_json import pandas_rows
from cosy.io.read.layouts.squad import squad_records
from cosy.io.read.rows import Broken, Record

_DECODER = json.JSONDecoder(strict=False)


def json_records(
    lines: Iterable[str], file: OpenFile, first: str, wanted: Columns, *, must_end: bool
) -> Iterator[Record]:
    """`first` is the first line that is not blank."""
    is_line = (first.startswith("{") and _is_whole(first)) or (
        file.suffix == ".jsonl" and not _opens_document(first)
    )
    if is_line or not first.startswith(("[", "{")):
        values = _json_lines(lines, file.name, must_end)
    else:
        values = _documents(_joined(lines, file.name), file.name)
    return (record for line, value in values for record in _unpacked(value, file, line, wanted))


def _opens_document(line: str) -> bool:
    return line.startswith("[") or line.endswith(("{", "[", ","))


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


def _is_whole(line: str) -> bool:
    """Whether a line ends an object, as in JSON Lines, or only starts one."""
    return line.endswith("}") and line.count("{") <= line.count("}")


def _json_lines(lines: Iterable[str], name: str, must_end: bool) -> Iterator[tuple[int, object]]:
    """A broken line is one bad row. But if it is the last, the rest of the file may be lost."""
    fault = None
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                values, fault = list(_documents(line, name, first_line=number)), None
            except CosyError as error:
                values, fault = (
                    [(number, Broken(str(error).partition(f"line {number}: ")[2]))],
                    error,
                )
            yield from values
    if fault and must_end:
        raise fault


def _documents(text: str, name: str, first_line: int = 1) -> Iterator[tuple[int, object]]:
    """JSON values one after another, however they are laid out."""
    at, line = 0, first_line
    while True:
        begin = at
        while at < len(text) and text[at].isspace():
            at += 1
        if at == len(text):
            return
        line += text.count("\n", begin, at)
        try:
            value, end = _DECODER.raw_decode(text, at)
            if text.count("{", at, end) + text.count("[", at, end) > limits.MOST_JSON_DEPTH:
                _check_depth(value)
        except json.JSONDecodeError as error:
            failed = first_line + error.lineno - 1
            where = f"line {line}" if failed == line else f"line {failed} (begun on line {line})"
            raise CosyError(
                f"{name}, {where}: not valid JSON ({error.msg.removesuffix(' at')} at column "
                f"{error.colno}). Mend or remove it."
            ) from None
        except RecursionError:
            raise CosyError(
                f"{name}, line {line}: the JSON is nested more than {limits.MOST_JSON_DEPTH} deep. "
                "Flatten or remove it."
            ) from None
        except ValueError:
            raise CosyError(f"{name}, line {line}: a number is too long. Quote it.") from None
        yield line, value
        line += text.count("\n", at, end)
        at = end


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(limits.MOST_JSON_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    if level:
        raise RecursionError


def _unpacked(value: object, file: OpenFile, line: int, wanted: Columns) -> Iterator[Record]:
    place = f"{file.name}, line {line}"
    match value:
        case Broken() | [str(), dict()]:
            yield place, value
        case dict() if is_clinc(value):
            yield from clinc_records(value, file)
        case dict() if (rows := pandas_rows(value, wanted.text_keys())) is not None:
            file.read_as("pandas")
            yield from _unpacked(rows, file, line, wanted)
        case {"data": list(items), **rest} if all(isinstance(i, dict) for i in items) and not (
            rest.keys() & {"text", "premise", "context"}
        ):
            yield from _unpacked(items, file, line, wanted)
        case {"classes": list(), "annotations": list(items)}:
            yield from _unpacked([item for item in items if item], file, line, wanted)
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
