"""Define a labelled span."""

from typing import NamedTuple


class Span(NamedTuple):
    """This is `text[start:end]`, which has no white space at either end."""

    start: int
    end: int
    label: str


Spans = tuple[Span, ...]  # in order, and none overlaps another
