"""The records in JSON Lines, a JSON array or SQuAD JSON."""

import json
from collections.abc import Iterable, Iterator

from cosy.errors import CosyError
from cosy.io.read import limits
from cosy.io.read.rows import Record

_DECODER = json.JSONDecoder(strict=False)


def json_records(lines: Iterable[str], name: str, first: str) -> Iterator[Record]:
    """`first` is the first line that is not blank."""
    if first.startswith("[") or (first.startswith("{") and not _is_whole(first)):
        return _documents(_joined(lines, name), name)
    return _json_lines(lines, name)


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


def _json_lines(lines: Iterable[str], name: str) -> Iterator[Record]:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            yield from _documents(line, name, first_line=number)


def _documents(text: str, name: str, first_line: int = 1) -> Iterator[Record]:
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
        yield from _unpacked(value, name, line)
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
