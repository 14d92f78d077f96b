"""Read, check and repair the spans that annotation tools write."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cosy.errors import quoted
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, parse_offset
from cosy.tasks.labels import label_texts
from cosy.tasks.offsets import OffsetConverter, is_inside_a_word, located
from cosy.tasks.tag.spans import Span, Spans

_KEYS = (  # the names that tools give to a span's start, end and label
    ("start", "start_offset", "begin", "startOffset"),
    ("end", "end_offset", "endOffset"),
    ("label", "labels", "type", "entity_group", "entity", "tag"),
)


class RawSpan(NamedTuple):
    start: int
    end: int
    labels: list[str]
    text: str | None


def read_spans(cell: object, row: Row) -> list[RawSpan]:
    if isinstance(cell, Mapping) and isinstance(cell.get("start"), list):  # a list for each key
        keys = [key for key in cell if isinstance(cell[key], list)]
        records = zip(*map(cell.get, keys), strict=False)
        cell = [dict(zip(keys, values, strict=True)) for values in records]
    return [_read_span(item, row) for item in as_list(cell)]


def _read_span(item: object, row: Row) -> RawSpan:
    text = None
    if isinstance(item, Mapping):
        parts = [next((item[key] for key in keys if key in item), None) for keys in _KEYS]
        text = item.get("text")
        if item.get("entity") and item.get("role"):  # Rasa's layout
            parts[2] = f"{item['entity']}.{item['role']}"
    else:
        parts = [*as_list(item), None, None, None][:3]
    start, end = parse_offset(parts[0]), parse_offset(parts[1])
    if start is None or end is None or parts[2] is None or end < start:
        raise row.error(
            f"a span is {quoted(item, 80)}, but must look like "
            f'{{"start": 0, "end": 4, "label": "LOC"}}.'
        )
    return RawSpan(start, end, label_texts(parts[2], row), text if isinstance(text, str) else None)


def mismatches(spans: Iterable[RawSpan], text: str, convert: OffsetConverter) -> int:
    """Count the signs that the offsets are not in the unit that `convert` assumes."""
    signs = 0
    for span in spans:
        start, end = convert(span.start), convert(span.end)
        covered = text[start:end]
        if span.text is not None:
            signs += 2 * (covered.split() != span.text.split())
        else:
            signs += 2 * (end > len(text)) + (covered != covered.strip())
            signs += is_inside_a_word(text, start) + is_inside_a_word(text, end)
    return signs


def locate_span(span: RawSpan, text: str, convert: OffsetConverter, row: Row) -> tuple[int, int]:
    start, end = convert(span.start), convert(span.end)
    if span.text and span.text.strip() and text[start:end].split() != span.text.split():
        candidates = located(span.text.strip(), text, span.start)
        if len(candidates) != 1:
            raise row.error(
                f"the span {quoted(span.text)} is not at {span.start} to {span.end}, and does "
                "not occur exactly once in the text. Fix its offsets."
            )
        row.remarks["spans moved to where their text is"] += 1
        return candidates[0]
    if end > len(text):
        if end > len(text) + 1 or start >= len(text):
            raise row.error(
                f"a span ends at {span.end}, and the text has {len(text)} characters. Fix it."
            )
        row.remarks["spans cut to the end of the text"] += 1
    return start, min(end, len(text))


def clean_spans(spans: Sequence[Span], text: str, row: Row) -> Spans:
    """Trim white space from the spans. Of two that overlap, keep the longer."""
    trimmed = []
    for start, end, label in spans:
        covered = text[start:end]
        if not covered.strip():
            row.remarks["empty spans dropped"] += 1
            continue
        if covered != covered.strip():
            row.remarks["spans trimmed of spaces"] += 1
        start += len(covered) - len(covered.lstrip())
        trimmed.append(Span(start, start + len(covered.strip()), label))
    kept, taken = [], bytearray(len(text))
    for span in sorted(trimmed, key=lambda span: span.start - span.end):
        if any(taken[span.start : span.end]):
            row.remarks["spans dropped for overlapping another"] += 1
            continue
        taken[span.start : span.end] = b"\1" * (span.end - span.start)
        kept.append(span)
        if is_inside_a_word(text, span.start) or is_inside_a_word(text, span.end):
            row.remarks["spans that divide a word, which no prediction can match"] += 1
    return tuple(sorted(kept))
