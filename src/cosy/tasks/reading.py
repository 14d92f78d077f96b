"""Read whole sources into examples, and report the rows that are skipped or repaired."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from cosy import progress
from cosy.errors import CosyError, RowError, listed
from cosy.io.read.layouts.annotations import resolve_annotations
from cosy.io.read.rows import Row
from cosy.io.read.sources import Source
from cosy.sampling import fixed_sample
from cosy.tasks.examples import Example, Examples
from cosy.tasks.joint.schema import JointSchema
from cosy.tasks.schema import Schema
from cosy.tasks.task import Task
from cosy.tasks.training_data import with_training_data

_MAX_BAD_FRACTION = 0.1
_MIN_ROWS_TO_SKIP_ONE = 5
_MAX_ERRORS_SHOWN = 3
_UNLABELLED = "rows skipped for having no label"
_TOTALS_TITLE = re.compile(r"(grand |sub)?(total|sum|gesamt)\w{0,5}:?", re.IGNORECASE)


def read_training(task: Task[Any], sources: Sequence[Source]) -> tuple[Task[Any], list[Examples]]:
    """Return the task with its state fitted to all the sources, and each source's examples."""
    by_source = [read_source(task, source, training=True) for source in sources]
    for source, examples in zip(sources, by_source, strict=True):
        for index, name in enumerate(task.schema.text_names()):
            if not any(example.texts[index].strip() for example in examples):
                raise CosyError(
                    f"{source.name}: {name!r} is empty in every row. If the texts are in another "
                    f"column, pass --column {name}=NAME."
                )
    task = replace(task, state=task.schema.fit_state([e for rows in by_source for e in rows]))
    by_source = [list(map(task.schema.normalise_labels, examples)) for examples in by_source]
    return with_training_data(task, [e for rows in by_source for e in rows]), by_source


def read_labelled(task: Task[Any], sources: Sequence[Source], limit: int | None = None) -> Examples:
    """Check every row, and return a fixed sample of `limit` examples from each source."""
    examples = []
    for source in sources:
        examples += fixed_sample(read_source(task, source, training=False), limit)
        progress.report_remarks(source.name, source.remarks)
    return examples


def read_source(task: Task[Any], source: Source, *, training: bool) -> Examples:
    """Return the labelled rows, and count the skipped and repaired ones in `source.remarks`."""
    rows = list(source.rows)
    if isinstance(schema := task.schema, JointSchema):
        examples = _read_targets(schema, source, rows, training=training)
    else:
        examples = _read_rows(schema, source, rows, training=training)
    if not examples:
        problem = "has no labelled rows" if rows else "has no rows"
        raise CosyError(f"{source.name} {problem}. Check the data, or leave it out.")
    if len(splits := {str(row.optional("split")) for row in rows if row.has("split")}) > 1:
        names = listed(sorted(splits), 5)
        source.remarks[f"its column 'split' has {names}, and all are read as one set"] = 0
    return examples


def _read_targets(
    schema: JointSchema, source: Source, rows: list[Row], *, training: bool
) -> Examples:
    """Read each target as its own task would, and join the answers of each row."""
    bad, whole = _BadRows(source), [row for row in rows if not row.fault]
    for row in rows:
        if row.fault:
            bad.add(row.error(row.fault))
    bad.report(len(rows))
    joined: dict[tuple[str, str], Example[Any]] = {}
    for column, task in schema.targets.items():
        own = replace(source, remarks=Counter())
        found = _read_rows(
            task.schema, own, schema.rows_of_target(column, whole), training=training
        )
        own.remarks.pop(_UNLABELLED, None)
        for example in found:
            earlier = joined.get(key := (example.place, repr(example.id)))
            kept = earlier if earlier and task.name != "tag" else example  # spans index its text
            golds = earlier.gold if earlier and earlier.gold else {}
            joined[key] = replace(kept, gold=golds | {column: example.gold})
        source.remarks.update({f"for {column!r}, {text}": n for text, n in own.remarks.items()})
        if missing := len(whole) - len(found):
            source.remarks[f"rows without {column!r}"] = missing
    if whole and not joined:
        raise CosyError(
            f"{source.name} has no value for {listed(schema.targets)} among its columns "
            f"{listed(map(str, whole[0].fields), 12)}. Name its columns with --target COLUMN=TASK."
        )
    positions = {row.place: row.position for row in reversed(whole)}
    return sorted(joined.values(), key=lambda example: positions.get(example.place, 0))


def _read_rows(schema: Schema[Any], source: Source, rows: list[Row], *, training: bool) -> Examples:
    bad, examples = _BadRows(source), []
    rows = resolve_annotations(rows, schema.columns, schema.labels)
    source.remarks.update(f"rows skipped as {row.withdrawn}" for row in rows if row.withdrawn)
    usable = [row for row in rows if not row.withdrawn]
    if _ends_with_totals(usable):
        source.remarks["rows of totals skipped"] = 1
        usable.pop()
    usable = schema.disambiguate(usable)
    for row in usable:
        try:
            example = schema.example(row, schema.gold(row, training=training))
        except RowError as error:
            bad.add(error)
            continue
        if example.gold is None:
            source.remarks[_UNLABELLED] += 1
        else:
            examples.append(example)
            source.remarks.update(schema.remarks(example))
    bad.report(len(usable))
    _check_labels(schema, source, examples, training=training)
    return examples


def _check_labels(schema: Schema[Any], source: Source, rows: Examples, *, training: bool) -> None:
    labels_by_text = defaultdict(set)
    for example in rows:
        labels_by_text[example.texts].add(tuple(schema.labels_of(example)))
    if conflicts := sum(len(labels) > 1 for labels in labels_by_text.values()):
        source.remarks["texts with more than one label"] = conflicts
    counts = Counter(label for example in rows for label in schema.labels_of(example))
    if schema.labels and (unseen := sorted(counts.keys() - schema.scored_labels())):
        problem = f"the model has no label {listed(unseen, 5)}"
        if training:
            raise CosyError(
                f"{source.name}: {problem}. Read it as another with --map-label OLD=NEW, or add "
                "it with `cosy train --init MODEL`."
            )
        remark = f"{problem}, so unless you pass --map-label OLD=NEW these count as wrong"
        source.remarks[remark] = sum(counts[label] for label in unseen)


def read_unlabelled(task: Task[Any], source: Source) -> Iterator[Example[Any]]:
    """Yield the source's examples without their gold answers."""
    schema, bad, count = task.schema, _BadRows(source), 0
    answers = set(schema.columns.aliases).difference(*schema.columns.texts)
    for count, row in enumerate(source.rows, start=1):
        if count == 1 and (names := set(filter(None, map(row.name_of, answers)))):
            source.remarks[f"its {listed(sorted(names))} is ignored, as it is unlabelled"] = 0
        if list(row.fields) == ["text"] and len(schema.text_names()) > 1:
            raise CosyError(
                f"{row.place}: this is one text, and each row of this task needs "
                f"{listed(schema.text_names())}. Give a table with those, and no answers."
            )
        try:
            yield schema.example(row)
        except RowError as error:
            bad.add(error)
    bad.report(count)
    progress.report_remarks(source.name, source.remarks)


class _BadRows:
    """A few bad rows are skipped. Many suggest that the file has been misread."""

    def __init__(self, source: Source) -> None:
        self._source, self._count = source, 0
        self._first: list[RowError] = []

    def add(self, error: RowError) -> None:
        self._count += 1
        self._first = [*self._first, error][:_MAX_ERRORS_SHOWN]

    def report(self, rows: int) -> None:
        """Refuse the source if too many rows are bad, or else note the skipped rows."""
        if not self._count:
            return
        if self._count > max(_MAX_BAD_FRACTION * rows, rows >= _MIN_ROWS_TO_SKIP_ONE):
            many = f" {self._count:,} of {rows:,} rows are bad." if 1 < self._count < rows else ""
            raise CosyError(f"{self._first[0]}{many}")
        self._source.remarks["bad rows skipped"] = self._count
        for error in self._first:
            place = str(error).removeprefix(f"{self._source.name}, ")
            self._source.remarks[place.removesuffix(".")] = 0


def _ends_with_totals(rows: Sequence[Row]) -> bool:
    """Tell whether the last row has a title such as `Total` and the sum of some column."""
    if len(rows) < 2:
        return False
    cells = rows[-1].fields
    return any(
        isinstance(cell, str) and _TOTALS_TITLE.fullmatch(cell.strip()) for cell in cells.values()
    ) and any(
        math.isclose(total, sum(_number(row.fields.get(name)) for row in rows[:-1]), rel_tol=1e-3)
        for name, cell in cells.items()
        if (total := _number(cell))
    )


def _number(cell: object) -> float:
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        return 0.0
