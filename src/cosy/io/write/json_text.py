"""Writes JSON that every reader accepts, and that is safe to print."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

# Valid inside JSON, but a terminal obeys the first, and many readers end a line at the others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")


def json_text(value: object, indent: int | None = None) -> str:
    """Return the value as JSON and a newline. Infinity and NaN become null."""
    try:
        text = json.dumps(value, ensure_ascii=False, indent=indent, allow_nan=False, default=str)
    except ValueError:
        unchecked = json.dumps(value, ensure_ascii=False, default=str)
        finite = json.loads(unchecked, parse_constant=lambda _: None)
        text = json.dumps(finite, ensure_ascii=False, indent=indent)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def as_text(value: object) -> str:
    """Return the value as text, for a cell that can hold nothing else."""
    if isinstance(value, Mapping | list | tuple | bool):
        return json_text(value).rstrip()
    return "" if value is None else str(value)


def as_texts(values: Sequence[Any]) -> Sequence[str]:
    """Return `as_text` of each value, which for the usual columns takes no step in Python."""
    kinds = set(map(type, values))
    return (
        values if kinds == {str} else list(map(repr if kinds <= {int, float} else as_text, values))
    )
