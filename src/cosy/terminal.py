"""Keeping users' text from steering a terminal."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def without_controls(text: str) -> str:
    """Tabs and line breaks stay, and any other control character is spelled out."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def printable(text: str) -> str:
    """For a cell or a name, which must not start a line either."""
    return text if text.isprintable() else repr(text)[1:-1]
