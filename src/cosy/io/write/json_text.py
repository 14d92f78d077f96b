"""JSON that every reader accepts, and that is safe to print."""

import json
import math
import re
from collections.abc import Mapping

# Valid inside JSON, but a terminal obeys the first, and many readers end a line at the others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")


def json_text(value: object, indent: int | None = None) -> str:
    """JSON has no infinity and no NaN, so they become null."""
    try:
        text = json.dumps(value, ensure_ascii=False, indent=indent, allow_nan=False, default=str)
    except ValueError:
        text = json.dumps(_finite(value), ensure_ascii=False, indent=indent, default=str)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def _finite(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_text(value: object) -> str:
    """For a cell that can hold nothing else."""
    if isinstance(value, Mapping | list | tuple | bool):
        return json_text(value).rstrip()
    return "" if value is None else str(value)
