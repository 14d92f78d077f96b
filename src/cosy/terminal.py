"""Escape control characters, so that users' text cannot send commands to a terminal."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def without_controls(text: str) -> str:
    """Escape every control character except tabs and line breaks."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def printable(text: str) -> str:
    """Escape everything unprintable, including line breaks, for a table cell or a name."""
    return text if text.isprintable() else repr(text)[1:-1]
