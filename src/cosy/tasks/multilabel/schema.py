"""Rows with any number of labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pydantic import Field, FiniteFloat, model_validator

from cosy import progress
from cosy.errors import CosyError, listed
from cosy.io.read.columns import Columns, column_key
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, from_cell, is_list
from cosy.tasks.examples import Example
from cosy.tasks.labels import (
    SEPARATORS,
    distinct_labels,
    known_spelling,
    label_texts,
    parts_of,
    rarest,
)
from cosy.tasks.multilabel.thresholds import default_threshold
from cosy.tasks.platt import Platt
from cosy.tasks.schema import (
    TEXT_ALIASES,
    TEXT_OR_PAIR,
    TextOrPairSchema,
    TextOrPairState,
    are_pairs,
)

Labels = tuple[str, ...]  # sorted, and each once

_ALIASES = ("label", "tags", "categories", "category", "intents", "intent", "cats")
_YES, _NO = {"1", "1.0", "true", "yes", "x"}, {"0", "0.0", "false", "no"}


class MultilabelState(TextOrPairState):
    calibration: tuple[tuple[FiniteFloat, FiniteFloat], ...]  # Platt's, for each label
    thresholds: tuple[FiniteFloat, ...]
    label_shares: dict[str, float] = Field(default={}, exclude=True)  # of this run's training rows

    @model_validator(mode="after")
    def _has_one_for_each_label(self) -> Self:
        if not len(self.labels) == len(self.calibration) == len(self.thresholds):
            raise ValueError("each label needs a calibration and a threshold")
        return self

    def uncalibrated(self) -> Self:
        return self.changed(calibration=(), thresholds=())


class MultilabelSchema(TextOrPairSchema[Labels]):
    state: MultilabelState
    columns = Columns(
        TEXT_ALIASES | {"labels": _ALIASES, "label": ()}, TEXT_OR_PAIR, "labels", "choices"
    )

    def disambiguate(self, rows: list[Row]) -> list[Row]:
        if rows and "label" in rows[0].columns.renames:
            rows = [
                row.with_values(labels=row.required("label")) if row.has("label") else row
                for row in rows
            ]
        if not any(row.has("labels") for row in rows):
            return _from_columns(rows)
        cells = [from_cell(row.required("labels")) if row.has("labels") else None for row in rows]
        if _are_flags(lists := [as_list(cell) for cell in cells if is_list(cell)]):
            rows[0].remarks[f"{progress.READ_AS}{len(lists[0])} flags, for the labels 0 and up"] = 0
            cells = [dict(enumerate(as_list(cell))) if is_list(cell) else cell for cell in cells]
        else:
            cells = self._split(cells, rows[0])
        return [
            row.with_values(labels=cell) if row.has("labels") else row
            for row, cell in zip(rows, cells, strict=True)
        ]

    def _split(self, cells: list[object], first: Row) -> list[object]:
        texts, whole = (
            {cell for cell in cells if isinstance(cell, str)},
            {*self.labels, *first.label_map},
        )
        if not (separator := _separator(texts - whole, whole, first)):
            return cells
        first.remarks[f"{progress.READ_AS}labels joined by {separator!r}"] = 0
        parts = {cell: parts_of(cell, separator) for cell in texts - whole}
        return [
            parts[cell] if isinstance(cell, str) and parts.get(cell, [cell]) != [cell] else cell
            for cell in cells
        ]

    def gold(self, row: Row, *, training: bool) -> Labels | None:
        if (given := row.required("labels")) is None:
            return None
        names = label_texts(given, row)
        if not names and isinstance(given, str) and given.startswith("#"):  # a spreadsheet's error
            return None
        if not names and not row.text("text").strip():  # such as a row of units or notes
            return None
        return tuple(sorted({known_spelling(name, self.labels) for name in names}))

    def remarks(self, example: Example[Labels]) -> list[str]:
        return super().remarks(example) + ["rows to which no label applies"] * (not example.gold)

    def gold_cells(self, example: Example[Labels]) -> dict[str, object]:
        labels = list(example.gold or ())
        can_join = not set(SEPARATORS + "[{") & set("".join([*self.labels, *labels]))
        return {"labels": "; ".join(labels) if can_join else labels}

    def fit_state(self, examples: Sequence[Example[Labels]]) -> MultilabelState:
        state, counts = self.state, Counter(name for row in examples for name in row.gold or ())
        if not state.labels:
            state = state.changed(labels=distinct_labels(counts), needs_pair=are_pairs(examples))
        if not state.labels:
            raise CosyError("No training row has a label. Check the 'labels' column.")
        shares = {label: counts[label] / len(examples) for label in state.labels}
        return state.changed(
            label_shares=shares,
            calibration=state.calibration or (Platt(),) * len(shares),
            thresholds=state.thresholds or tuple(map(default_threshold, shares.values())),
        )

    def normalise_labels(self, example: Example[Labels]) -> Example[Labels]:
        names = {known_spelling(name, self.labels) for name in example.gold or ()}
        return replace(example, gold=tuple(sorted(names)))

    def labels_of(self, example: Example[Labels]) -> Sequence[str]:
        return example.gold or ()

    def stratum(self, example: Example[Labels]) -> str:
        return rarest(self.labels_of(example), self.state.label_shares)


def _separator(cells: set[str], known: set[str], first: Row) -> str | None:
    """Any of them may also be part of a name. One is proved by a part that also stands alone."""
    alone, possible, proved = known | set(map(str.strip, cells)), [], []
    for separator in SEPARATORS:
        split = [parts_of(cell, separator) for cell in cells]
        counts = Counter(part for own in split for part in set(own))
        joined = {part for own in split if len(own) > 1 for part in own}
        if joined & alone:
            proved.append(separator)
        elif joined and (separator != "," or any(counts[part] > 1 for part in joined)):
            possible.append(separator)
    found = proved or possible
    if len(found) > 1 or (found == ["#"] and not proved):
        doubt = " or ".join(map(repr, found))
        raise CosyError(
            f"{first.place} and below: {doubt} may join labels, or be part of their names. "
            'Write each cell as a list, such as ["c#", "java"].'
        )
    return found[0] if found else None


def _are_flags(lists: list[list[object]]) -> bool:
    """Lists of one length, of only 0 and 1, in which a number repeats."""
    is_even = len(set(map(len, lists))) == 1
    if not is_even or not all(item in (0, 1) for own in lists for item in own):
        return False
    return any(len(set(own)) < len(own) for own in lists)


def _from_columns(rows: list[Row]) -> list[Row]:
    """A column of 0 and 1 for each label. A row that is blank where others have 0 is unlabelled."""
    whole = [row for row in rows if not (row.fault or row.tool)]
    known = whole[0].columns.needed_keys() if whole else set()
    marks = {
        name: {_mark(row, name) for row in whole}
        for name in (whole[0].fields if whole else ())
        if column_key(name) and column_key(name) not in known
    }
    names = [name for name, own in marks.items() if own - {""} and own <= {*_YES, *_NO, ""}]
    if not names:
        return rows
    whole[0].remarks[f"{progress.READ_AS}a column for each label: {listed(names, 8)}"] = 0
    for name in marks.keys() - names:
        if 10 * sum(_mark(row, name) in _YES | _NO for row in whole) >= 8 * len(whole):
            odd = sorted(marks[name] - {*_YES, *_NO, ""})
            whole[0].remarks[
                f"{listed([name])} is not read as a label, as it has {listed(odd, 3)}"
            ] = 0
    writes_no = any(marks[name] & _NO for name in names)

    def labels(row: Row) -> list[str] | None:
        if writes_no and not any(_mark(row, name) for name in names):
            return None
        return [name for name in names if _mark(row, name) in _YES]

    return [row.with_values(labels=labels(row)) for row in rows]


def _mark(row: Row, name: str) -> str:
    return "" if (cell := row.fields.get(name)) is None else str(cell)[:40].strip().lower()
