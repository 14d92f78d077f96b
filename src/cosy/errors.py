"""The one error type for mistakes that a user can mend."""

import reprlib
from collections.abc import Iterable
from itertools import accumulate

from cosy.terminal import without_controls


class CosyError(Exception):
    """A problem with the user's input. The message names the place and the fix."""

    def __init__(self, *message: object) -> None:
        super().__init__(*(without_controls(str(part)) for part in message))


class RowError(CosyError):
    """A problem with one row, which need not stop the others."""


def quoted(value: object, most: int = 40) -> str:
    shown = repr(value) if isinstance(value, str) else reprlib.repr(value)
    return shown if len(shown) <= most + 2 else f"{shown[:most]}…{shown[-1]}"


def listed(names: Iterable[object], most: int = 20) -> str:
    """Names for a message, quoted and cut to a readable length."""
    each = [quoted(name, 60) for name in names]
    lengths = accumulate(len(name) + 2 for name in each[:most])
    count = max(1, sum(length <= max(160, 8 * most) for length in lengths))
    rest = f" and {len(each) - count:,} more" if len(each) > count else ""
    return ", ".join(each[:count]) + rest


def first_line(error: BaseException) -> str:
    """The gist of another library's error."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]


def check_positive(name: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise CosyError(f"{name} is {value}, but must be at least 1.")
