"""Decides, from a whole Label Studio export, which annotation and which control count."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from cosy import progress
from cosy.errors import CosyError, listed, quoted
from cosy.io.read.columns import Columns, column_key
from cosy.io.read.layouts.label_studio import TOOL, Answer, answers, creation_order, is_whole_task
from cosy.io.read.rows import Row

Answers = Mapping[str, Answer]

_FEW_ROWS = 5
# For each `Columns.answer_kind`, the kinds of control that can give it, in order of preference.
_CONTROL_KINDS = {
    "choice": ({"choices", "plain"}, {"number"}),
    "choices": ({"choices", "plain"},),
    "number": ({"number"}, {"choices", "plain"}),
    "spans": ({"spans"},),
}


def with_annotations(rows: list[Row], task: Columns) -> list[Row]:
    """Keep one row for each of the export's tasks, with the annotator's answer in its column."""
    if not any(row.tool == TOOL for row in rows):
        return rows
    rows = _first_of_each_task(rows)
    by_row = [answers(row.record or {}) if row.tool == TOOL else {} for row in rows]
    if not (names := _controls(rows, by_row, task)):
        return rows
    rows[0].remarks[f"{progress.READ_AS}annotated in {listed(names)}"] = 0
    chosen = [[controls[name] for name in names if name in controls] for controls in by_row]
    leaves = _leaf_names(chain.from_iterable(chosen))
    values = (_value(row_answers, task.answer_kind, leaves) for row_answers in chosen)
    return [
        row.with_values(**{task.answer: value, "label": value}) if row.tool == TOOL else row
        for row, value in zip(rows, values, strict=True)
    ]


def _is_short(row: Row) -> bool:
    return row.tool == TOOL and not is_whole_task(row.record or {})


def _first_of_each_task(rows: list[Row]) -> list[Row]:
    """Withdraw all but a task's first annotation, since short exports mark no ground truth."""
    seen, later = set(), set()
    short = [row for row in rows if _is_short(row) and "id" in row.fields]
    for row in sorted(short, key=lambda row: creation_order(row.fields)):
        # An `id` among the imported data takes the place of the task's, and may repeat.
        text_keys = row.columns.text_keys()
        texts = [cell for name, cell in row.fields.items() if column_key(name) in text_keys]
        if (key := repr((row.fields["id"], texts))) in seen:
            later.add(row.position)
        seen.add(key)
    reason = "later annotations of a task"
    return [replace(row, withdrawn=reason) if row.position in later else row for row in rows]


def _controls(rows: Sequence[Row], by_row: Sequence[Answers], task: Columns) -> list[str]:
    """Return the controls that hold the answer. Only spans may come from several."""
    columns, column = rows[0].columns, task.answer
    pairs = [pair for controls in by_row for pair in controls.items()]
    names = list(dict(pairs))
    for renames in (columns.renames, columns.remembered):
        if name_given := renames.get(column, renames.get("label")):
            controls = [name for name in names if column_key(name) == column_key(name_given)]
            if controls or renames is columns.renames:
                return controls[:1]
    data = _data_columns(rows, by_row)
    for kinds in _CONTROL_KINDS[task.answer_kind]:
        of_kind = {name for name, answer in pairs if answer.kind in kinds} - data
        controls = [name for name in names if name in of_kind]
        if len(controls) > 1 and "spans" not in kinds:
            controls = [name for name in controls if _could_be_answers(name, by_row)] or controls
            controls = [name for name in controls if not _precedes_id(name, rows)] or controls
            if len(controls) > 1:
                raise CosyError(
                    f"{rows[0].place}: the answers may be those in {listed(controls, 6)}. "
                    f"Choose one, as in --column {quoted(f'{column}={controls[-1]}', 60)}."
                )
        if controls:
            return controls
    return []


def _data_columns(rows: Sequence[Row], by_row: Sequence[Answers]) -> set[str]:
    """Return the columns of a short export that are known to be imported data."""
    columns, data = rows[0].columns, set()
    known = columns.text_keys() | {column_key(name) for name in (*columns.names("lang"), "split")}
    for row, controls in zip(rows, by_row, strict=True):
        if _is_short(row):
            is_unannotated = row.fields["annotation_id"] in (None, "")
            data |= {name for name in controls if is_unannotated or column_key(name) in known}
    return data


def _could_be_answers(name: str, by_row: Sequence[Answers]) -> bool:
    """Rule out a plain column that is constant, or that differs in every row like a comment."""
    column = [controls[name] for controls in by_row if name in controls]
    if any(answer.kind != "plain" for answer in column):
        return True
    distinct = len({repr(answer.value) for answer in column})
    is_free_text = distinct == len(column) > _FEW_ROWS
    return (distinct > 1 and not is_free_text) or column_key(name) in {"label", "labels"}


def _precedes_id(name: str, rows: Sequence[Row]) -> bool:
    """Detect imported data in JSON-MIN, whose order is data, id, answers and annotator."""
    names = next(list(row.fields) for row in rows if name in row.fields)
    order = [other for other in names if other in {name, "id", "annotator"}]
    return order == [name, "id", "annotator"]


def _leaf_names(chosen: Iterable[Answer]) -> dict[tuple[str, ...], str]:
    """Name each taxonomy path by its last part, unless another path ends the same way."""
    choices = (value for answer in chosen if answer.kind == "choices" for value in answer.value)
    paths = {choice for choice in choices if isinstance(choice, tuple)}
    ends = Counter(path[-1] for path in paths)
    return {path: path[-1] if ends[path[-1]] == 1 else "/".join(path) for path in paths}


def _value(chosen: Sequence[Answer], kind: str, leaves: Mapping[tuple[str, ...], str]) -> object:
    values = [
        leaves.get(value, value) if isinstance(value, tuple) else value
        for answer in chosen
        for value in ([answer.value] if answer.kind == "number" else answer.value)
    ]
    if kind == "number" and len(values) < 2:
        return values[0] if values else None
    return values
