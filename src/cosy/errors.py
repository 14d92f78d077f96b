"""Define the error for mistakes that a user can fix, and helpers that format its messages."""

import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate

from cosy.terminal import without_controls


class CosyError(Exception):
    """The user's input has a problem. The message says where it is and how to fix it."""

    def __init__(self, *message: object) -> None:
        super().__init__(*(without_controls(str(part)) for part in message))


class RowError(CosyError):
    """One row has a problem, which need not stop the other rows."""


def quoted(value: object, most: int = 40) -> str:
    shown = repr(value) if isinstance(value, str) else reprlib.repr(value)
    return shown if len(shown) <= most + 2 else f"{shown[:most]}…{shown[-1]}"


def listed(names: Iterable[object], most: int = 20) -> str:
    """Quote and join names for a message, truncating the list to a readable length."""
    shown = [quoted(name, 60) for name in names]
    lengths = accumulate(len(name) + 2 for name in shown[:most])
    count = max(1, sum(length <= max(160, 8 * most) for length in lengths))
    rest = f" and {len(shown) - count:,} more" if len(shown) > count else ""
    return ", ".join(shown[:count]) + rest


def first_line(error: BaseException) -> str:
    """Shorten another library's error to one line."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]


@contextmanager
def as_cosy_error(*errors: type[Exception], problem: str, fix: str) -> Iterator[None]:
    """Turn those errors into a `CosyError` that gives the problem, its cause and the fix."""
    try:
        yield
    except errors as error:
        raise CosyError(f"{problem} ({first_line(error)}). {fix}") from None


def check_positive(name: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise CosyError(f"{name} is {value}, but must be at least 1.")
