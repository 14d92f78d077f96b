"""Read rows that have any number of labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pydantic import Field, FiniteFloat, model_validator

from cosy import progress
from cosy.errors import CosyError, listed
from cosy.io.read.columns import column_key
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, is_list, parse_cell
from cosy.tasks.examples import Example
from cosy.tasks.labels import SEPARATORS, distinct_labels, known_spelling, label_texts, split_labels
from cosy.tasks.multilabel.thresholds import default_threshold
from cosy.tasks.platt import Platt
from cosy.tasks.schema import TextOrPairSchema, TextOrPairState, are_pairs, rarest, text_columns

Labels = tuple[str, ...]  # sorted, and each once

_LABEL_ALIASES = ("label", "tags", "categories", "category", "intents", "intent", "cats")
_ALIASES = {"labels": _LABEL_ALIASES, "label": ()}
_YES, _NO = {"1", "1.0", "true", "yes", "x"}, {"0", "0.0", "false", "no"}
_FLAGS = {*_YES, *_NO, ""}


class MultilabelState(TextOrPairState):
    calibration: tuple[tuple[FiniteFloat, FiniteFloat], ...]  # Platt scaling, for each label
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
    columns = text_columns(_ALIASES, answer="labels", answer_kind="choices")

    def disambiguate(self, rows: list[Row]) -> list[Row]:
        if rows and "label" in rows[0].columns.renames:
            rows = [
                row.with_values(labels=row.required("label")) if row.has("label") else row
                for row in rows
            ]
        if not any(row.has("labels") for row in rows):
            return _from_columns(rows)
        cells = [parse_cell(row.required("labels")) if row.has("labels") else None for row in rows]
        if _are_multi_hot(lists := [as_list(cell) for cell in cells if is_list(cell)]):
            rows[0].remarks[f"{progress.READ_AS}{len(lists[0])} flags, for the labels 0 and up"] = 0
            cells = [dict(enumerate(as_list(cell))) if is_list(cell) else cell for cell in cells]
        else:
            cells = self._split(cells, rows[0])
        return [
            row.with_values(labels=cell) if row.has("labels") else row
            for row, cell in zip(rows, cells, strict=True)
        ]

    def _split(self, cells: list[object], first: Row) -> list[object]:
        known = {*self.labels, *first.label_map}
        texts = {cell for cell in cells if isinstance(cell, str)} - known
        if not (separator := _separator(texts, known, first)):
            return cells
        first.remarks[f"{progress.READ_AS}labels joined by {separator!r}"] = 0
        parts = {cell: split_labels(cell, separator) for cell in texts}
        return [
            parts[cell] if isinstance(cell, str) and parts.get(cell, [cell]) != [cell] else cell
            for cell in cells
        ]

    def gold(self, row: Row, *, training: bool) -> Labels | None:
        if (cell := row.required("labels")) is None:
            return None
        names = label_texts(cell, row)
        if not names and isinstance(cell, str) and cell.startswith("#"):  # a spreadsheet's error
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
    """Find the separator. Any could be part of a name, unless some part also occurs alone."""
    standalone, possible, certain = known | set(map(str.strip, cells)), [], []
    for separator in SEPARATORS:
        split = [split_labels(cell, separator) for cell in cells]
        counts = Counter(part for parts in split for part in set(parts))
        joined = {part for parts in split if len(parts) > 1 for part in parts}
        if joined & standalone:
            certain.append(separator)
        elif joined and (separator != "," or any(counts[part] > 1 for part in joined)):
            possible.append(separator)
    candidates = certain or possible
    if len(candidates) > 1 or (candidates == ["#"] and not certain):
        names = " or ".join(map(repr, candidates))
        raise CosyError(
            f"{first.place} and below: {names} may join labels, or be part of their names. "
            'Write each cell as a list, such as ["c#", "java"].'
        )
    return candidates[0] if candidates else None


def _are_multi_hot(lists: list[list[object]]) -> bool:
    """Tell whether the lists are multi-hot: equally long, all 0 or 1, and with some repeat."""
    same_length = len(set(map(len, lists))) == 1
    if not same_length or not all(item in (0, 1) for flags in lists for item in flags):
        return False
    return any(len(set(flags)) < len(flags) for flags in lists)


def _from_columns(rows: list[Row]) -> list[Row]:
    """Read a 0/1 column for each label. A row that is blank where others have 0 is unlabelled."""
    valid = [row for row in rows if not (row.fault or row.tool)]
    known = valid[0].columns.needed_keys() if valid else set()
    values_of = {
        name: {_flag(row, name) for row in valid}
        for name in (valid[0].fields if valid else ())
        if column_key(name) and column_key(name) not in known
    }
    names = [name for name, seen in values_of.items() if seen - {""} and seen <= _FLAGS]
    if not names:
        return rows
    valid[0].remarks[f"{progress.READ_AS}a column for each label: {listed(names, 8)}"] = 0
    for name in values_of.keys() - names:
        if 10 * sum(_flag(row, name) in _YES | _NO for row in valid) >= 8 * len(valid):
            unexpected = sorted(values_of[name] - _FLAGS)
            remark = f"{listed([name])} is not read as a label, as it has {listed(unexpected, 3)}"
            valid[0].remarks[remark] = 0
    has_negatives = any(values_of[name] & _NO for name in names)

    def labels(row: Row) -> list[str] | None:
        if has_negatives and not any(_flag(row, name) for name in names):
            return None
        return [name for name in names if _flag(row, name) in _YES]

    return [row.with_values(labels=labels(row)) for row in rows]


def _flag(row: Row, name: str) -> str:
    return "" if (cell := row.fields.get(name)) is None else str(cell)[:40].strip().lower()
