"""The one error type for mistakes that a user can mend."""

from collections.abc import Iterable

from cosy.terminal import without_controls


class CosyError(Exception):
    """A problem with the user's input. The message names the place and the fix."""

    def __init__(self, *message: object) -> None:
        super().__init__(*(without_controls(str(part)) for part in message))


def listed(names: Iterable[object], most: int = 20) -> str:
    """Names for a message, quoted and cut to a readable number."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def first_line(error: BaseException) -> str:
    """The gist of another library's error."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def check_positive(name: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise CosyError(f"{name} is {value}, but must be at least 1.")
