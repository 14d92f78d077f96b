"""Defines a row as the user gave it, with the place that an error should name."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Integral
from typing import Any, NamedTuple, Self

from cosy.errors import RowError, listed, quoted
from cosy.io.read import limits
from cosy.io.read.columns import Columns, column_key, name_parts
from cosy.io.read.languages import standard_code

Record = tuple[str, object]  # a row's place, and its content

_ABSENT = object()


class TypedCell(str):
    """Holds a workbook's number or date as it is shown, and the value to write back."""

    value: Any
    number_format: str


class Broken(NamedTuple):
    """Stands in for the content of a record that cannot be read."""

    fault: str
    fields: Mapping[str, object] | None = None


class ToolRecord(NamedTuple):
    """Stands in for the content of a record that a labelling tool wrote."""

    tool: str
    fields: Mapping[str, object]
    withdrawn: str | None = None
    fault: str | None = None
    raw: Mapping[str, object] | None = None


class MissingColumn(RowError):
    """Reports a missing column. If every row lacks it, the source is at fault."""


@lru_cache(maxsize=1024)
def _fields_for(names: tuple[str, ...], fields: tuple[object, ...]) -> tuple[Any, ...]:
    """Return the field of the first name that is present, or all the fields that it joins."""
    for name in names:
        for parts in ([name], name_parts(name)):
            keys = tuple(_field_for(part, fields) for part in parts)
            if _ABSENT not in keys:
                return keys
    return ()


def _field_for(name: str, fields: tuple[object, ...]) -> object:
    if name in fields:
        return name
    return next((key for key in fields if column_key(key) == column_key(name)), _ABSENT)


def _joined(cells: Iterable[object]) -> object:
    """Join the cells that are not empty. One that is no text is returned, to be reported."""
    texts = []
    for cell in cells:
        if isinstance(cell, bool) or not isinstance(cell, str | int | float | None):
            return cell
        if cell is not None and cell == cell and str(cell).strip():
            texts.append(str(cell))
    return "\n\n".join(texts)


def row_id(value: object, position: int) -> object:
    if isinstance(value, Integral):
        return int(value)
    if value is None or value == "" or (isinstance(value, float) and math.isnan(value)):
        return position
    # An id is written back as JSON, which has no dates, bytes or infinity.
    is_number = isinstance(value, float) and math.isfinite(value)
    return value if is_number or isinstance(value, str | list | dict) else str(value)


@dataclass(frozen=True, slots=True)
class Row:
    fields: Mapping[str, object]
    place: str
    position: int
    default_lang: str
    columns: Columns
    remarks: Counter[str] = field(default_factory=Counter)  # shared by its whole source
    label_map: Mapping[str, str] = field(default_factory=dict)
    fault: str | None = None
    withdrawn: str | None = None  # why the annotators excluded it from training
    is_awaited: bool = False  # its sender may wait for the answer before sending more
    settled: Mapping[str, object] = field(default_factory=dict)  # by column; overrides `fields`
    tool: str | None = None  # the labelling tool that wrote it
    record: Mapping[str, object] | None = None  # as the tool wrote it

    @property
    def original_cells(self) -> Mapping[str, object]:
        """Return the user's cells, to write back. A tool's nested task is flattened."""
        if self.record is None or isinstance(self.record.get("data"), dict):
            return self.fields
        return self.record

    def error(self, problem: str) -> RowError:
        return RowError(f"{self.place}: {problem}")

    def with_values(self, **values: object) -> Self:
        """Return a copy with these column values, which only the whole source could settle."""
        return replace(self, settled={**self.settled, **values})

    def name_of(self, column: str) -> str | None:
        """Return the name that the column has in this row, if it is present."""
        return ",".join(map(str, keys)) if (keys := self._keys(column)) else None

    def is_joined(self, column: str) -> bool:
        """Return whether the column's text is made of several of this row's cells."""
        return len(self._keys(column)) > 1

    def _keys(self, column: str) -> tuple[Any, ...]:
        keys = _fields_for(self.columns.names(column), tuple(self.fields))
        return keys if len(keys) < 2 or self.columns.can_join(column) else ()

    def has(self, column: str) -> bool:
        return not self.fault and self._find(column) is not _ABSENT

    def _find(self, column: str) -> object:
        if column in self.settled:
            return self.settled[column]
        if len(keys := self._keys(column)) > 1:
            return _joined(self.fields[key] for key in keys)
        return self.fields[keys[0]] if keys else _ABSENT

    def values_in(self, column: str, cells: Mapping[str, Sequence[object]]) -> Sequence[object]:
        """Return a column's values in other rows with these fields, given their cells by field."""
        parts = [cells[key] for key in self._keys(column)]
        return list(map(_joined, zip(*parts, strict=True))) if parts[1:] else parts[0]

    def required(self, column: str) -> object:
        """Return the column's value, which may be None. A missing column is an error."""
        if self.fault:
            raise self.error(self.fault)
        if (value := self._find(column)) is _ABSENT:
            raise MissingColumn(f"{self.place}: {self._missing_message(column)}")
        return None if isinstance(value, float) and math.isnan(value) else value

    def _missing_message(self, column: str) -> str:
        name, names = self.columns.renames.get(column, column), list(map(str, self.fields))
        present, wanted = listed(names, 12) or "no columns", self.columns.names(column)[0]
        if len(parts := name_parts(wanted)) > 1 and self.columns.can_join(column):
            absent = [part for part in parts if _field_for(part, tuple(names)) is _ABSENT]
            return (
                f"no {listed(absent)} among {present}, and {column!r} is read from "
                f"{quoted(wanted)}. Give each, even if it is empty. "
                f"If it has another name, pass --column {column}=NAME,NAME."
            )
        message = f"no {quoted(name)} among {present}."
        lengths = [len(name) for name in names]
        if not any(len(name.split()) > 4 or len(name) > 50 for name in names):
            return f"{message} If it has another name, pass --column {column}=NAME."
        text = self.columns.of_task.texts[0][0]
        flags = {text: lengths.index(max(lengths)) + 1}
        flags.setdefault(column, lengths.index(min(lengths)) + 1)
        advice = " ".join(f"--column {name}={number}" for name, number in flags.items())
        return f"{message} If it has no header, number the columns, as in {advice}."

    def optional(self, column: str) -> object:
        # A column that the user has named must be there, or a typo would silently drop it.
        if (self.fault or column not in self.columns.renames) and not self.has(column):
            return None
        return self.required(column)

    def text(self, column: str) -> str:
        value = self.required(column)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return str(value)
        if not isinstance(value, str):
            shown = "empty" if value is None else quoted(value)
            raise self.error(f"{column!r} is {shown}, but must be text.")
        if len(value) > limits.MOST_TEXT_CHARACTERS:
            raise self.error(
                f"{column!r} is longer than {limits.MOST_TEXT_CHARACTERS:,} characters. Split it."
            )
        return value

    def all_texts(self) -> dict[str, str]:
        """Return the texts by column, for a row of any task."""
        named = [columns for columns in self.columns.texts if self.columns.renames.keys() & columns]
        for columns in named or self.columns.texts:
            if present := [column for column in columns if self.optional(column) is not None]:
                return {column: self.text(column) for column in present}
        return {"text": self.text("text")}

    @property
    def id(self) -> object:
        return row_id(self.optional("id"), self.position)

    @property
    def lang(self) -> str:
        value = self.optional("lang")
        return standard_code(str(value)) if value and str(value).strip() else self.default_lang
