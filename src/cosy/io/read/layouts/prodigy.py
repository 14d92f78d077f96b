"""What `prodigy db-out` writes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cosy import progress
from cosy.errors import quoted
from cosy.io.read.layouts.recognised import Recognised
from cosy.io.read.rows import Row

_TOOL = "Prodigy"


def prodigy(record: Any) -> Recognised | None:
    match record:
        case {"text": _, "answer": "accept" | "reject" | "ignore" as answer} if (
            "question" not in record
        ):
            chosen = {"label": record["accept"]} if "accept" in record else {}
            withdrawn = None if answer == "accept" else "rejected or ignored"
            return Recognised(_TOOL, {"spans": [], **record, **chosen}, withdrawn)
    return None


def with_verdicts(rows: list[Row], column: str, known: Sequence[str]) -> list[Row]:
    """Where each row asks whether one label applies, a rejection says that it does not.

    `known` are the model's labels, if it has any yet.
    """
    judged = [row for row in rows if row.tool == _TOOL and row.fields["answer"] != "ignore"]
    if (
        not judged
        or not all(map(_is_binary, judged))
        or {column, "label"} & {*rows[0].columns.renames}
    ):
        return rows
    labels = {str(row.fields["label"]) for row in judged}
    if column == "labels":
        changed = _by_text(judged, labels)
    elif column == "label" and len(labels) == 1:
        changed = _as_two_classes(judged, labels.pop(), known)
    else:
        return rows
    return [changed.get(row.position, row) for row in rows]


def _is_binary(row: Row) -> bool:
    view = row.fields.get("_view_id", "classification")
    return view == "classification" and isinstance(row.fields.get("label"), str)


def _as_two_classes(rows: Sequence[Row], label: str, known: Sequence[str]) -> dict[int, Row]:
    other, rejected = f"not_{label}", [row for row in rows if row.withdrawn]
    if not rejected or (known and rows[0].label_map.get(other, other) not in known):
        return {}
    rows[0].remarks[f"{progress.READ_AS}having the label {quoted(other)} where rejected"] = 0
    return {row.position: replace(row, withdrawn=None).with_values(label=other) for row in rejected}


def _by_text(rows: Sequence[Row], labels: set[str]) -> dict[int, Row]:
    """A text has its accepted labels. It has none only if every label was rejected."""
    by_text = defaultdict(list)
    for row in rows:
        by_text[repr(row.fields["text"])].append(row)
    changed = {}
    for first, *later in by_text.values():
        verdicts = {str(row.fields["label"]): not row.withdrawn for row in (first, *later)}
        accepted = [label for label, applies in verdicts.items() if applies]
        if accepted or verdicts.keys() == labels:
            changed[first.position] = replace(first, withdrawn=None).with_values(labels=accepted)
            for row in later:
                changed[row.position] = replace(row, withdrawn="merged with another of their text")
    return changed
