"""Cut a text into the pieces that a page colours by weight, or marks as a span."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

_LONGEST_GAP, _GAP_MARGIN = 200, 40


class Piece(NamedTuple):
    text: str
    weight: float | None = None  # None between words
    is_removed: bool = False  # by the counterfactual
    hidden: int = 0  # how many characters this stands for


class Run(NamedTuple):
    label: str | None  # None outside a span
    pieces: list[Piece]


def marked_runs(
    text: str,
    words: Sequence[Mapping[str, Any]],
    removed: Sequence[Mapping[str, Any]],
    marks: Sequence[tuple[int, int, str]],
) -> list[Run]:
    """Return the text in order. A long stretch with no weights, such as markup, is shortened.

    Only the spans near the words are marked, since the others are in such a stretch.
    """
    first, last = (words[0]["start"], words[-1]["end"]) if words else (0, len(text))
    bounds: list[tuple[int, int, str | None]] = []
    done = 0
    for start, end, label in (mark for mark in marks if mark[0] <= last and first <= mark[1]):
        bounds += [(done, start, None), (start, end, label)]
        done = end
    starts = {word["start"] for word in removed}
    return [
        Run(label, list(_pieces(text, start, end, words, starts)))
        for start, end, label in [*bounds, (done, len(text), None)]
    ]


def _pieces(
    text: str, start: int, end: int, words: Sequence[Mapping[str, Any]], removed: set[int]
) -> Iterator[Piece]:
    for word in words:
        if (first := max(start, word["start"])) < (last := min(end, word["end"])):
            yield from _gap(text[start:first])
            yield Piece(text[first:last], word["weight"], word["start"] in removed)
            start = last
    yield from _gap(text[start:end])


def _gap(text: str) -> list[Piece]:
    if len(text) <= _LONGEST_GAP:
        return [Piece(text)]
    hidden = Piece("", hidden=len(text) - 2 * _GAP_MARGIN)
    return [Piece(text[:_GAP_MARGIN]), hidden, Piece(text[-_GAP_MARGIN:])]
