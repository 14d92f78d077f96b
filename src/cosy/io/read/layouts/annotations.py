"""Recognises the records of labelling tools, and resolves their annotations into gold answers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from cosy.errors import CosyError, quoted
from cosy.io.read.columns import Columns, column_key
from cosy.io.read.layouts.doccano import doccano
from cosy.io.read.layouts.label_studio import TOOL, label_studio, missing_text
from cosy.io.read.layouts.label_studio_project import with_annotations
from cosy.io.read.layouts.prodigy import prodigy, with_verdicts
from cosy.io.read.layouts.spacy import spacy
from cosy.io.read.rows import Broken, Record, Row, ToolRecord

Tool = Callable[[Any], ToolRecord | None]

# A tool recognises only records that have one of these keys.
_TOOLS: dict[Tool, set[str]] = {
    label_studio: {"annotations", "annotation_id"},
    prodigy: {"answer"},
    spacy: {"cats", "ents", "entities", "spans"},
    doccano: {"id", "comments"},
}
# Where every cell is a text, it also needs one of these.
_MARKS_IN_A_TABLE = {"annotation_id", "answer", "comments"}


def may_name_a_tool(header: Iterable[str]) -> bool:
    return not _MARKS_IN_A_TABLE.isdisjoint(map(column_key, header))


def tools_in(items: Sequence[object]) -> list[Tool]:
    """Return the tools that wrote any of the items. Most are ruled out by the keys alone."""
    # spaCy's examples may be `[text, annotations]`.
    records = (item[-1] if isinstance(item, list) and item else item for item in items)
    names = {name for record in records if isinstance(record, Mapping) for name in record}
    keys = set(map(column_key, names))
    return [tool for tool, marks in _TOOLS.items() if marks & keys and any(map(tool, items))]


def recognise_tools(
    records: Iterable[Record], columns: Columns, tools: Collection[Tool] = _TOOLS
) -> Iterator[Record]:
    """Yield the records, with a `ToolRecord` as the content of each that a tool wrote."""
    text_keys = columns.text_keys()
    for place, content in records:
        for tool in () if isinstance(content, Broken) else tools:
            if match := tool(content):
                fault = missing_text(match.fields, text_keys) if match.tool == TOOL else None
                raw = content if isinstance(content, Mapping) else None
                content = match._replace(fault=fault, raw=raw)
                break
        yield place, content


def resolve_annotations(rows: list[Row], columns: Columns, labels: Sequence[str]) -> list[Row]:
    """Put each row's gold answer in `columns.answer`. `labels` are the model's, if it has any."""
    if columns.answer_kind == "spans":
        _check_joined_offsets(rows, columns.texts[0][0])
    return with_verdicts(with_annotations(rows, columns), columns, labels)


def _check_joined_offsets(rows: Sequence[Row], column: str) -> None:
    """Say how offsets into joined columns are read. A tool's never index the joined text."""
    for row in (row for row in rows if row.is_joined(column)):
        name = quoted(row.name_of(column))
        if row.tool:
            raise CosyError(
                f"{row.place}: {row.tool} counts offsets within one column, so its spans do not "
                f"fit {name} joined. Pass --column {column}=NAME with the annotated column."
            )
        remark = f"offsets are read as indexing {name} joined by a blank line, not one column"
        row.remarks[remark] = 0
