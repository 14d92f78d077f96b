"""Read rows that have one label."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field, FiniteFloat

from cosy import progress
from cosy.errors import CosyError, listed, quoted
from cosy.io.read.columns import column_key
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example
from cosy.tasks.labels import (
    SEPARATORS,
    are_whole_numbers,
    distinct_labels,
    known_spelling,
    label_texts,
    normalise_label,
    split_labels,
)
from cosy.tasks.schema import TextOrPairSchema, TextOrPairState, are_pairs, text_columns

NO_GOLD_MARKS = ("-", "-1")

_LABEL_ALIASES = ("gold_label", "category", "labels", "intent", "class", "cats")
_DECIMAL = re.compile(r"-?\d*[.,]?\d+")


class ClassifyState(TextOrPairState):
    temperature: Annotated[FiniteFloat, Field(gt=0)] = 1.0
    distance_quantiles: tuple[FiniteFloat, ...] = ()  # of held-out rows, for familiarity

    def uncalibrated(self) -> Self:
        return self.changed(temperature=1.0, distance_quantiles=())


class ClassifySchema(TextOrPairSchema[str]):
    columns = text_columns({"label": _LABEL_ALIASES})

    def disambiguate(self, rows: list[Row]) -> list[Row]:
        """Read a cell as a list if it joins labels that also occur alone."""
        for row in rows[:1]:
            _report_other_label_columns(row)
        cells = [row.required("label") if row.has("label") else None for row in rows]
        distinct = {cell for cell in cells if isinstance(cell, str)}
        standalone = {*self.labels, *map(str.strip, distinct)}
        if rows and rows[0].label_map and not are_whole_numbers(standalone):
            # Among codes, a rule for `250` says nothing of `250.0`.
            label_map = {name: name for name in standalone if _DECIMAL.fullmatch(name)}
            label_map.update(rows[0].label_map)
            rows = [replace(row, label_map=label_map) for row in rows]
        joined = {}
        for cell in distinct - {*self.labels, *(rows[0].label_map if rows else ())}:
            for parts in (split_labels(cell, separator) for separator in SEPARATORS):
                if len(parts) > 1 and standalone.issuperset(parts) and not _DECIMAL.fullmatch(cell):
                    joined[cell] = parts
        return [
            row.with_values(label=joined[cell]) if isinstance(cell, str) and cell in joined else row
            for row, cell in zip(rows, cells, strict=True)
        ]

    def gold(self, row: Row, *, training: bool) -> str | None:
        name = label_name(row)
        if name is None or not self.labels:
            return name
        name = known_spelling(name, self.labels)
        return None if name not in self.labels and normalise_label(name) in NO_GOLD_MARKS else name

    def fit_state(self, examples: Sequence[Example[str]]) -> TextOrPairState:
        if self.labels:  # an adapted model keeps its labels
            return self.state
        labels = distinct_labels(str(example.gold) for example in examples)
        if len(labels) < 2:
            raise CosyError(
                f"Every training row has the label {quoted(labels[0])}. At least two are needed."
            )
        has_fractions = any(not normalise_label(label).lstrip("-").isdecimal() for label in labels)
        if all(map(_DECIMAL.fullmatch, labels)) and has_fractions and len(labels) > 4:
            problem = f"The labels {listed(labels, 4)} look like scores. Pass --task regress."
            if 2 * len(labels) > len(examples):
                raise CosyError(problem)
            progress.warn(problem)
        if marks := [label for label in labels if label in NO_GOLD_MARKS]:
            progress.warn(f"{listed(marks)} is learnt as a label. For no label, write null.")
        return self.state.changed(labels=labels, needs_pair=are_pairs(examples))

    def normalise_labels(self, example: Example[str]) -> Example[str]:
        name = known_spelling(str(example.gold), self.labels)
        return example if name == example.gold else replace(example, gold=name)

    def labels_of(self, example: Example[str]) -> Sequence[str]:
        return (str(example.gold),)

    def stratum(self, example: Example[str]) -> str:
        return str(example.gold)


def label_name(row: Row) -> str | None:
    names = label_texts(row.required("label"), row)
    if len(names) > 1:
        raise row.error(
            f"it has several labels, {listed(names, 4)}. Pass --task multilabel, or give it one."
        )
    return names[0] if names else None


def _report_other_label_columns(row: Row) -> None:
    chosen = row.name_of("label")
    if chosen and "label" not in row.columns.renames and column_key(chosen) in _LABEL_ALIASES[1:]:
        others = {*_LABEL_ALIASES, "topic", "target", "sentiment"} - {column_key(chosen)}
        for name in (name for name in row.fields if column_key(name) in others):
            remark = f"the labels are those in {quoted(chosen)}. For {quoted(name)}, pass "
            row.remarks[f"{remark}--column {quoted(f'label={name}')}"] = 0
