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
        case {"text": _, "answer": "accept" | "reject" | "ignore" as answer} if (
            "question" not in record
        ):
            chosen = {"label": record["accept"]} if "accept" in record else {}
            withdrawn = None if answer == "accept" else "rejected or ignored"
            return ToolRecord(_TOOL, {"spans": [], **record, **chosen}, withdrawn)
    return None


def with_verdicts(rows: list[Row], task: Columns, known: Sequence[str]) -> list[Row]:
    """Read rejections as negatives, if each row asks about one label. `known` are the model's."""
    judged = [row for row in rows if row.tool == _TOOL and row.fields["answer"] != "ignore"]
    is_binary = bool(judged) and all(map(_is_binary, judged))
    if not is_binary or {task.answer, "label"} & rows[0].columns.renames.keys():
        return rows
    labels = {str(row.fields["label"]) for row in judged}
    if task.answer_kind == "choices":
        changed = _by_text(judged, task.answer, labels)
    elif task.answer_kind == "choice" and len(labels) == 1:
        changed = _as_two_classes(judged, task.answer, labels.pop(), known)
    else:
        return rows
    return [changed.get(row.position, row) for row in rows]


def _is_binary(row: Row) -> bool:
    view = row.fields.get("_view_id", "classification")
    return view == "classification" and isinstance(row.fields.get("label"), str)


def _as_two_classes(
    rows: list[Row], column: str, label: str, known: Sequence[str]
) -> dict[int, Row]:
    other, rejected = f"not_{label}", [row for row in rows if row.withdrawn]
    if not rejected or (known and rows[0].label_map.get(other, other) not in known):
        return {}
    rows[0].remarks[f"{progress.READ_AS}having the label {quoted(other)} where rejected"] = 0
    answer = {column: other}
    return {row.position: replace(row, withdrawn=None).with_values(**answer) for row in rejected}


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
            answer = {column: accepted}
            changed[first.position] = replace(first, withdrawn=None).with_values(**answer)
            for row in later:
                changed[row.position] = replace(row, withdrawn="merged with a row of the same text")
    return changed
