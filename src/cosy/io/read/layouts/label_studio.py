"""Reads one record of a Label Studio export: a task of full JSON, or a row of JSON-MIN or CSV.

The short exports have a row for each annotation, with the task's data and each control's answer
side by side. CSV stores every value that is not a string as JSON.
"""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from cosy.errors import quoted
from cosy.io.read.columns import column_key
from cosy.io.read.rows import ToolRecord

TOOL = "Label Studio"

_UNANNOTATED = "cancelled, or never annotated"
_METADATA = {
    "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement",
    "history",
}  # fmt: skip
_STORED_FILE = re.compile(
    r"/data/(upload|local-files)/.+|(s3|gs|azure-blob)://.+|https?://\S+\.txt(\?\S*)?"
)


class Answer(NamedTuple):
    kind: str  # choices, number or spans; or `plain` for a cell that may be data or one choice
    value: Any


def label_studio(record: Any) -> ToolRecord | None:
    match record:
        case dict() if is_whole_task(record):
            fields = {"id": record.get("id")} | record["data"]
            fields |= {name: answer.value for name, answer in answers(record).items()}
            is_annotated = _chosen_annotation(record) is not None
        case dict() if {"annotation_id", "annotator"} <= set(map(column_key, record)):
            names = (key if (key := column_key(name)) in _METADATA else name for name in record)
            fields = dict(zip(names, record.values(), strict=True))
            is_annotated = fields["annotation_id"] not in (None, "")
        case _:
            return None
    if "question" in fields and "text" in fields:
        fields.setdefault("context", fields["text"])
    return ToolRecord(TOOL, fields, None if is_annotated else _UNANNOTATED)


def is_whole_task(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def missing_text(fields: Mapping[str, object], text_keys: set[str]) -> str | None:
    """Return the fault of a task that holds an uploaded file's address in place of its text."""
    for name, cell in fields.items():
        if column_key(name) in text_keys and _STORED_FILE.fullmatch(str(cell)):
            return (
                f"{name!r} is the path of a file, {quoted(cell, 60)}, and the export lacks its "
                "text. Put each file's text in place of its path."
            )
    return None


def creation_order(annotation: Mapping[str, Any]) -> tuple[str, str]:
    number = str(annotation.get("annotation_id", annotation.get("id")) or "").strip()
    return str(annotation.get("created_at") or ""), number.zfill(20)


def answers(record: Mapping[str, Any]) -> dict[str, Answer]:
    """Return the annotator's answers by the name of the control. Predictions are never read."""
    if not is_whole_task(record):
        cells = {name: cell for name, cell in record.items() if column_key(name) not in _METADATA}
    else:
        cells = defaultdict(list)
        results = (_chosen_annotation(record) or {}).get("result")
        for result in results if isinstance(results, list) else ():
            if isinstance(result, dict) and "value" in result:
                cells[str(result.get("from_name", result.get("type")))].append(result["value"])
    return {name: answer for name, cell in cells.items() if (answer := _answer(cell))}


def _chosen_annotation(task: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the annotation that is marked as ground truth, or else the first that was made."""
    annotations = [item for item in task["annotations"] if isinstance(item, dict)]
    done = [item for item in annotations if not (item.get("was_cancelled") or item.get("skipped"))]
    ground_truth = [annotation for annotation in done if annotation.get("ground_truth")]
    return min(ground_truth or done, key=creation_order, default=None)


def _answer(cell: object) -> Answer | None:
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    values = cell if isinstance(cell, list) else [cell]
    match values:
        case [] | [None] | [""]:
            return None
        case [{"start": _, "end": _}, *_]:
            spans = list(filter(_is_labelled_span, values))
            return Answer("spans", spans) if spans else None
        case [{"choices": list(names)}, *_]:
            return Answer("choices", names)
        case [{"taxonomy": list(paths)}, *_] if all(isinstance(path, list) for path in paths):
            return Answer("choices", [tuple(map(str, path)) for path in paths if path])
        case [{"rating": number} | {"number": number}, *_]:
            return Answer("number", number)
        case [dict(), *_]:
            return None
    return Answer("plain", values)


def _is_labelled_span(value: object) -> bool:
    """Tell a labelled span from a comment or a choice on a span, which repeats its offsets."""
    if not isinstance(value, dict) or isinstance(value.get("text"), list):
        return False
    return "labels" in value or not value.keys() & {"choices", "taxonomy", "rating", "number"}
