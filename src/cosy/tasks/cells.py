"""Parse the lists and mappings that a table holds as text."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress

# NumPy prints a list with no commas, and Python would join its strings into one.
_PRINTED_ARRAY = re.compile(r"""\[\s*(?:(?:'[^']*'|"[^"]*"|-?\d+)(?:\s+|(?=\])))++\]""")
_ITEM = re.compile(r"""'[^']*'|"[^"]*"|-?\d+""")


def parse_cell(cell: object) -> object:
    """Parse JSON, or a value as Python or NumPy prints it. Return anything else unchanged."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{")):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    printed = cell.strip()
    if _PRINTED_ARRAY.fullmatch(printed):
        printed = f"[{', '.join(_ITEM.findall(printed))}]"
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(_ArraysToLists().visit(ast.parse(printed, mode="eval")))
    return cell


class _ArraysToLists(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        return node.args[0] if node.args else node


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def as_list(value: object) -> list[object]:
    return list(value) if is_list(value) and isinstance(value, Iterable) else [value]


def parse_offset(value: object) -> int | None:
    digits = str(value).strip().removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 20 else None
