"""Escapes CSV cells that a spreadsheet would run as formulas, in a way that can be undone.

Such a cell gets a `'` in front. A text may begin with one too, so a last column names the cells
of each row that were escaped, and only those lose it when the file is read.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

import regex

ESCAPED_COLUMN = "cosy_escaped"

_SIGNS = "=+@-"
_START = regex.compile(rf"[\s{_SIGNS}]")
_FORMULA = regex.compile(rf"\s*[{_SIGNS}].", regex.DOTALL)
# An amount or a phone number has no letters, so it can call no function and name no cell.
_NUMBER = regex.compile(r"\s*[+-][\d\p{Zs}\p{Sc}.,'%()/-]+([eE][-+]?\d+)?")


def could_run(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def any_could_run(texts: Sequence[str]) -> bool:
    """Check many texts. Most columns have none of the signs, or no cell that starts with one."""
    if not any(map("".join(texts).__contains__, _SIGNS)):
        return False
    firsts = "".join(map(itemgetter(slice(1)), texts))
    return bool(_START.search(firsts)) and any(map(could_run, texts))


def unescape(cells: dict[str, Any]) -> None:
    with suppress(ValueError, TypeError, RecursionError):
        names = json.loads(cells.pop(ESCAPED_COLUMN, "") or "[]")
        for name in cells:
            if name in names and could_run(text := cells[name].removeprefix("'")):
                cells[name] = text
