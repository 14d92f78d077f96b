"""The records in a file: JSON Lines, a JSON array, SQuAD JSON, or one text a line."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from cosy.data.files import display_name, format_suffix, read_lines
from cosy.errors import CosyError

Record = tuple[str, object]  # its place, and its content

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".parquet"}


def read_records(path: Path, *, plain_text: bool) -> Iterator[Record]:
    """With `plain_text`, a file that is not JSON gives each line as a string."""
    name, suffix = display_name(path), format_suffix(path)
    if suffix in _TABLE_SUFFIXES:
        raise CosyError(f"{name}: {suffix} files cannot be read yet. Save it as JSON Lines.")
    rest = read_lines(path)
    opening = []
    for line in rest:
        opening.append(line)
        if line.strip():
            break
    first = opening[-1].strip() if opening else ""
    lines = chain(opening, rest)
    if plain_text and (suffix == ".txt" or not (suffix in _JSON_SUFFIXES or _opens_json(first))):
        for number, line in enumerate(lines, start=1):
            yield f"{name}, line {number}", line
    elif first.startswith("[") or (first.startswith("{") and not _is_whole(first)):
        yield from _documents("\n".join(lines), name)
    else:
        yield from _json_lines(lines, name)


def _opens_json(line: str) -> bool:
    return "".join(line[:200].split()).startswith(('{"', '[{"')) or line in {"{", "[", "[{"}


def _is_whole(line: str) -> bool:
    """Whether a line ends an object, as in JSON Lines, or only starts one."""
    return line.endswith("}") and line.count("{") <= line.count("}")


def _json_lines(lines: Iterable[str], name: str) -> Iterator[Record]:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            yield from _documents(line, name, first_line=number)


def _documents(text: str, name: str, first_line: int = 1) -> Iterator[Record]:
    """JSON values one after another, however they are laid out."""
    decoder = json.JSONDecoder(strict=False)
    at, line = 0, first_line
    while True:
        begin = at
        while at < len(text) and text[at].isspace():
            at += 1
        if at == len(text):
            return
        line += text.count("\n", begin, at)
        try:
            value, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            failed = first_line + error.lineno - 1
            where = f"line {line}" if failed == line else f"line {failed} (begun on line {line})"
            raise CosyError(
                f"{name}, {where}: not valid JSON ({error.msg.removesuffix(' at')} at column "
                f"{error.colno}). Mend or remove it."
            ) from None
        except (RecursionError, ValueError):
            raise CosyError(f"{name}, line {line}: the JSON is too deep or too large.") from None
        yield from _unpacked(value, name, line)
        line += text.count("\n", at, end)
        at = end


def _unpacked(value: object, name: str, line: int) -> Iterator[Record]:
    match value:
        case {"data": list(items), **rest} if all(isinstance(i, dict) for i in items) and not (
            rest.keys() & {"text", "premise", "context"}
        ):
            yield from _unpacked(items, name, line)
        case list(items):
            for number, item in enumerate(items, start=1):
                if isinstance(item, dict) and "paragraphs" in item:
                    yield from _questions(item["paragraphs"], f"{name}, article {number}")
                else:
                    yield f"{name}, item {number}", item
        case {"paragraphs": list(paragraphs)}:
            yield from _questions(paragraphs, f"{name}, line {line}")
        case _:
            yield f"{name}, line {line}", value


def _questions(paragraphs: object, place: str) -> Iterator[Record]:
    """A SQuAD article as flat rows."""
    for number, paragraph in enumerate(paragraphs if isinstance(paragraphs, list) else [None], 1):
        match paragraph:
            case {"context": context, "qas": list(qas)} if all(isinstance(q, dict) for q in qas):
                for position, question in enumerate(qas, start=1):
                    which = repr(question["id"]) if "id" in question else position
                    fields = {"context": context, **question}
                    yield f"{place}, paragraph {number}, question {which}", fields
            case _:
                raise CosyError(
                    f"{place}, paragraph {number}: SQuAD needs a 'context' and a list 'qas' here."
                )
