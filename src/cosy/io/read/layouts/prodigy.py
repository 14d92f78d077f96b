"""Reads the records that `prodigy db-out` writes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cosy import progress
from cosy.errors import quoted
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row, ToolRecord

_TOOL = "Prodigy"


def prodigy(record: Any) -> ToolRecord | None:
    match record:
        case {"text": _, "answer": "accept" | "reject" | "ignore"} if "question" not in record:
            chosen = {"label": record["accept"]} if "accept" in record else {}
            withdrawn = None if record["answer"] == "accept" else "rejected or ignored"
            return ToolRecord(_TOOL, {"spans": [], **record, **chosen}, withdrawn)
    return None


def with_verdicts(rows: list[Row], task: Columns, known: Sequence[str]) -> list[Row]:
    """Read rejections as negatives, if each row asks about one label. `known` are the model's."""
    judged = [row for row in rows if row.tool == _TOOL and row.fields["answer"] != "ignore"]
    is_binary = bool(judged) and all(map(_is_binary, judged))
    if not is_binary or {task.answer, "label"} & rows[0].columns.renames.keys():
        return rows
    labels = {str(row.fields["label"]) for row in judged}
    changed: dict[int, Row] = {}
    if task.answer_kind == "choices":
        changed = _by_text(judged, task.answer, labels)
    elif task.answer_kind == "choice" and len(labels) == 1:
        other, rejected = f"not_{labels.pop()}", [row for row in judged if row.withdrawn]
        if rejected and (not known or rows[0].label_map.get(other, other) in known):
            remark = f"{progress.READ_AS}having the label {quoted(other)} where rejected"
            rows[0].remarks[remark] = 0
            changed = {row.position: _answered(row, task.answer, other) for row in rejected}
    return [changed.get(row.position, row) for row in rows]


def _is_binary(row: Row) -> bool:
    view = row.fields.get("_view_id", "classification")
    return view == "classification" and isinstance(row.fields.get("label"), str)


def _answered(row: Row, column: str, answer: object) -> Row:
    return replace(row, withdrawn=None).with_values(**{column: answer})


def _by_text(rows: list[Row], column: str, labels: set[str]) -> dict[int, Row]:
    """Give each text its accepted labels. It has none only if every label was rejected."""
    by_text = defaultdict(list)
    for row in rows:
        by_text[repr(row.fields["text"])].append(row)
    changed = {}
    for first, *later in by_text.values():
        verdicts = {str(row.fields["label"]): not row.withdrawn for row in (first, *later)}
        accepted = [label for label, applies in verdicts.items() if applies]
        if accepted or verdicts.keys() == labels:
            changed[first.position] = _answered(first, column, accepted)
            for row in later:
                changed[row.position] = replace(row, withdrawn="merged with a row of the same text")
    return changed
