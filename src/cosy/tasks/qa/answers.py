"""Gold answers, in the shapes that QA data sets give them."""

import ast
import json
import re
import reprlib
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral

from cosy.io.read.rows import Row

# An offset this near to one occurrence of the answer, and to no other, points at it.
_NEAR = 8


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    start: int | None
    repaired: bool = False


def read_answers(row: Row) -> tuple[Answer, ...] | None:
    """Empty for a question that has no answer; None for one that nobody has answered."""
    if str(row.optional("is_impossible")).strip().lower() in {"true", "1"}:
        return ()
    given = row.required("answers")
    if given is None:
        return None
    if isinstance(given, str) and given not in row.text("context"):
        given = _from_cell(given)
    if not any(isinstance(item, Mapping) for item in _listed(given)):
        offsets = row.optional("answer_start")
        given = {"text": given, "answer_start": _from_cell(offsets)}
    answers = []
    for item in _listed(given):
        if isinstance(item, Mapping) and "text" in item:
            texts, starts = _listed(item["text"]), _listed(item.get("answer_start"))
            starts += [None] * (len(texts) - len(starts))
            answers += [_answer(row, *pair) for pair in zip(texts, starts, strict=False)]
        else:
            raise row.error(
                f"an answer is {reprlib.repr(item)}, but must be text or look like "
                '{"text": "...", "answer_start": 0}.'
            )
    return tuple(answer for answer in answers if answer.text.strip())


def _from_cell(cell: object) -> object:
    """A table holds a list or mapping as its JSON, or as Python and NumPy print it."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{")):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(_ArraysToLists().visit(ast.parse(cell.strip(), mode="eval")))
    if cell.lstrip().startswith(("{", "[{")):
        return {"unreadable": cell}
    return cell


class _ArraysToLists(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        return node.args[0] if node.args else node


def _listed(value: object) -> list[object]:
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return list(value)
    return [value]


def _answer(row: Row, text: object, start: object) -> Answer:
    if not isinstance(text, str | Integral):
        raise row.error(f"an answer's text is {reprlib.repr(text)}, but must be text.")
    digits = str(start).strip().removesuffix(".0")
    return Answer(str(text), int(digits) if digits.isdecimal() and len(digits) < 20 else None)


def located(answer: Answer, context: str, row: Row) -> Answer:
    """The answer with an offset that slices to its text. Only training needs one."""
    if answer.start is not None and context.startswith(answer.text, answer.start):
        return answer
    text = answer.text.strip()
    places = [match.start() for match in re.finditer(f"(?={re.escape(text)})", context)]
    near = [at for at in places if answer.start is not None and abs(at - answer.start) <= _NEAR]
    for candidates in (places, near):
        if len(candidates) == 1:
            return Answer(text, candidates[0], repaired=True)
    problem = (
        f"occurs {len(places)} times in the context. Give the right answer_start"
        if places
        else "is not in the context. Copy it exactly"
    )
    raise row.error(f"the answer {reprlib.repr(text)} to question {row.id!r} {problem}.")
