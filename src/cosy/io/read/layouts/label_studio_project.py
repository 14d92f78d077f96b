"""What only a whole Label Studio export tells: which annotation counts, and which control."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cosy import progress
from cosy.errors import CosyError, listed, quoted
from cosy.io.read.columns import column_key
from cosy.io.read.layouts.label_studio import TOOL, Answer, answers, creation_order, is_whole_task
from cosy.io.read.rows import Row

Answers = Mapping[str, Answer]

_FEW_ROWS = 5
# For each answer column of ours, the kinds of control that can fill it, the fittest first.
_KINDS = {
    "label": ({"choices", "plain"}, {"number"}),
    "labels": ({"choices", "plain"},),
    "score": ({"number"}, {"choices", "plain"}),
    "spans": ({"spans"},),
    "answers": ({"spans"},),
}


def with_annotations(rows: list[Row], column: str) -> list[Row]:
    """Each task keeps one row, which has the annotator's answer in that column of ours."""
    if not any(row.tool == TOOL for row in rows):
        return rows
    rows = _first_of_each_task(rows)
    given = [answers(row.record or {}) if row.tool == TOOL else {} for row in rows]
    if not (names := _controls(rows, given, column)):
        return rows
    rows[0].remarks[f"{progress.READ_AS}annotated in {listed(names)}"] = 0
    chosen = [[own[name] for name in names if name in own] for own in given]
    leaves = _leaf_names([answer for own in chosen for answer in own])
    return [
        row.with_values(**dict.fromkeys((column, "label"), _value(own, column, leaves)))
        if row.tool == TOOL
        else row
        for row, own in zip(rows, chosen, strict=True)
    ]


def _is_short(row: Row) -> bool:
    return row.tool == TOOL and not is_whole_task(row.record or {})


def _first_of_each_task(rows: list[Row]) -> list[Row]:
    """The short exports do not mark the ground truth, so a task's first annotation counts."""
    by_task = defaultdict(list)
    for at, row in enumerate(rows):
        if _is_short(row) and "id" in row.fields:
            # An `id` among the imported data takes the place of the task's, and may repeat.
            texts = row.columns.text_keys()
            key = [cell for name, cell in row.fields.items() if column_key(name) in texts]
            by_task[repr((row.fields["id"], key))].append(at)
    later = {
        at
        for own in by_task.values()
        for at in sorted(own, key=lambda at: creation_order(rows[at].fields))[1:]
    }
    reason = "later annotations of a task"
    return [replace(row, withdrawn=reason) if at in later else row for at, row in enumerate(rows)]


def _controls(rows: Sequence[Row], given: Sequence[Answers], column: str) -> list[str]:
    """Those that answer the task. Only spans may come from several."""
    columns = rows[0].columns
    names = list(dict.fromkeys(name for own in given for name in own))
    for wishes in (columns.renames, columns.remembered):
        if wished := wishes.get(column, wishes.get("label")):
            found = [name for name in names if column_key(name) == column_key(wished)]
            if found or wishes is columns.renames:
                return found[:1]
    data = _data_columns(rows, given)
    for kinds in _KINDS[column]:
        of_kind = {name for own in given for name in own if own[name].kind in kinds} - data
        found = [name for name in names if name in of_kind]
        if len(found) > 1 and "spans" not in kinds:
            found = [name for name in found if _could_be_answers(name, given)] or found
            found = [name for name in found if not _precedes_id(name, rows)] or found
            if len(found) > 1:
                raise CosyError(
                    f"{rows[0].place}: the answers may be those in {listed(found, 6)}. "
                    f"Choose one, as in --column {quoted(f'{column}={found[-1]}', 60)}."
                )
        if found:
            return found
    return []


def _data_columns(rows: Sequence[Row], given: Sequence[Answers]) -> set[str]:
    """Those of a short export that are known to have been imported with the tasks."""
    columns, data = rows[0].columns, set()
    ours = columns.text_keys() | {column_key(own) for own in (*columns.names("lang"), "split")}
    for row, own in zip(rows, given, strict=True):
        if _is_short(row):
            is_unannotated = row.fields["annotation_id"] in (None, "")
            data |= {name for name in own if is_unannotated or column_key(name) in ours}
    return data


def _could_be_answers(name: str, given: Sequence[Answers]) -> bool:
    """A plain column is none if it is the same in all rows, or like a comment differs in each."""
    found = [own[name] for own in given if name in own]
    if any(answer.kind != "plain" for answer in found):
        return True
    distinct = len({repr(answer.value) for answer in found})
    is_free_text = distinct == len(found) > _FEW_ROWS
    return (distinct > 1 and not is_free_text) or column_key(name) in {"label", "labels"}


def _precedes_id(name: str, rows: Sequence[Row]) -> bool:
    """JSON-MIN has a task's data, its id, the answers and the annotator, in that order."""
    names = next(list(row.fields) for row in rows if name in row.fields)
    if not {"id", "annotator"} <= set(names):
        return False
    return names.index(name) < names.index("id") < names.index("annotator")


def _leaf_names(chosen: Sequence[Answer]) -> dict[tuple[str, ...], str]:
    """A path of a taxonomy is called by its last part, unless another ends alike."""
    paths = {
        path
        for answer in chosen
        if answer.kind == "choices"
        for path in answer.value
        if isinstance(path, tuple)
    }
    ends = Counter(path[-1] for path in paths)
    return {path: path[-1] if ends[path[-1]] == 1 else "/".join(path) for path in paths}


def _value(chosen: Sequence[Answer], column: str, leaves: Mapping[tuple[str, ...], str]) -> object:
    values = [
        leaves.get(value, value) if isinstance(value, tuple) else value
        for answer in chosen
        for value in ([answer.value] if answer.kind == "number" else answer.value)
    ]
    if column == "score" and len(values) < 2:
        return values[0] if values else None
    return values
