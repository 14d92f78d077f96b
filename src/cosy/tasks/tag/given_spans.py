"""Spans as tools write them, checked and repaired."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cosy.errors import quoted
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, offset_of
from cosy.tasks.labels import label_texts
from cosy.tasks.offsets import Counting, is_inside_a_word, located
from cosy.tasks.tag.spans import Span, Spans

_STARTS, _ENDS = (
    ("start", "start_offset", "begin", "startOffset"),
    ("end", "end_offset", "endOffset"),
)
_LABELS = ("label", "labels", "type", "entity_group", "entity", "tag")


class Given(NamedTuple):
    start: int
    end: int
    labels: list[str]
    text: str | None


def given_spans(cell: object, row: Row) -> list[Given]:
    if isinstance(cell, Mapping) and isinstance(cell.get("start"), list):  # a list for each key
        keys = [key for key in cell if isinstance(cell[key], list)]
        cell = [
            dict(zip(keys, own, strict=True)) for own in zip(*map(cell.get, keys), strict=False)
        ]
    return [_given(item, row) for item in as_list(cell)]


def _given(item: object, row: Row) -> Given:
    text = None
    if isinstance(item, Mapping):
        parts = [
            next((item[key] for key in own if key in item), None)
            for own in (_STARTS, _ENDS, _LABELS)
        ]
        text = item.get("text")
        if item.get("entity") and item.get("role"):  # Rasa's
            parts[2] = f"{item['entity']}.{item['role']}"
    else:
        parts = [*as_list(item), None, None, None][:3]
    start, end = offset_of(parts[0]), offset_of(parts[1])
    if start is None or end is None or parts[2] is None or end < start:
        raise row.error(
            f"a span is {quoted(item, 80)}, but must look like "
            f'{{"start": 0, "end": 4, "label": "LOC"}}.'
        )
    return Given(start, end, label_texts(parts[2], row), text if isinstance(text, str) else None)


def misfits(spans: Iterable[Given], text: str, count: Counting) -> int:
    """How many signs there are that the offsets are not counted in that way."""
    signs = 0
    for span in spans:
        start, end = count(span.start), count(span.end)
        found = text[start:end]
        if span.text is not None:
            signs += 2 * (found.split() != span.text.split())
        else:
            signs += 2 * (end > len(text)) + (found != found.strip())
            signs += is_inside_a_word(text, start) + is_inside_a_word(text, end)
    return signs


def placed(span: Given, text: str, count: Counting, row: Row) -> tuple[int, int]:
    start, end = count(span.start), count(span.end)
    if span.text and span.text.strip() and text[start:end].split() != span.text.split():
        places = located(span.text.strip(), text, span.start)
        if len(places) != 1:
            raise row.error(
                f"the span {quoted(span.text)} is not at {span.start} to {span.end}, and has no "
                "one place in the text. Mend its offsets."
            )
        row.remarks["spans moved to where their text is"] += 1
        return places[0]
    if end > len(text):
        if end > len(text) + 1 or start >= len(text):
            raise row.error(
                f"a span ends at {span.end}, and the text has {len(text)} characters. Mend it."
            )
        row.remarks["spans cut to the end of the text"] += 1
    return start, min(end, len(text))


def tidied(spans: Sequence[Span], text: str, row: Row) -> Spans:
    """With no spaces at their ends. Of two that overlap, the longer stays."""
    trimmed = []
    for start, end, label in spans:
        found = text[start:end]
        if not found.strip():
            row.remarks["empty spans dropped"] += 1
            continue
        if found != found.strip():
            row.remarks["spans trimmed of spaces"] += 1
        start += len(found) - len(found.lstrip())
        trimmed.append(Span(start, start + len(found.strip()), label))
    kept, taken = [], bytearray(len(text))
    for span in sorted(trimmed, key=lambda span: span.start - span.end):
        if any(taken[span.start : span.end]):
            row.remarks["spans dropped for overlapping another"] += 1
            continue
        taken[span.start : span.end] = b"\1" * (span.end - span.start)
        kept.append(span)
        if is_inside_a_word(text, span.start) or is_inside_a_word(text, span.end):
            row.remarks["spans that divide a word, as no prediction does"] += 1
    return tuple(sorted(kept))
