"""A row as the user gave it, with the place that an error should name."""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from typing import Any

from cosy.errors import CosyError, listed
from cosy.io.read import limits
from cosy.io.read.columns import Columns, column_key
from cosy.io.read.languages import standard_code

Record = tuple[str, object]  # a row's place, and its content

_ABSENT = object()


@lru_cache(maxsize=1024)
def _field_for(names: tuple[str, ...], fields: tuple[object, ...]) -> object:
    for name in names:
        if name in fields:
            return name
        for field in fields:
            if column_key(field) == column_key(name):
                return field
    return _ABSENT


@dataclass(frozen=True, slots=True)
class Row:
    fields: Mapping[str, object]
    place: str
    position: int
    default_lang: str
    columns: Columns

    def error(self, problem: str) -> CosyError:
        return CosyError(f"{self.place}: {problem}")

    def _find(self, column: str) -> object:
        field: Any = _field_for(self.columns.names(column), tuple(self.fields))
        return _ABSENT if field is _ABSENT else self.fields[field]

    def required(self, column: str) -> object:
        """The value, which may be None; a missing column is an error."""
        value = self._find(column)
        if value is _ABSENT:
            name, found = (
                self.columns.renames.get(column, column),
                listed(self.fields) or "no columns",
            )
            raise self.error(
                f"no {name!r} among {found}. If it has another name, pass --column {column}=NAME."
            )
        return None if isinstance(value, float) and math.isnan(value) else value

    def optional(self, column: str) -> object:
        # A column that the user has named must be there, or a typing slip would drop it.
        if column not in self.columns.renames and self._find(column) is _ABSENT:
            return None
        return self.required(column)

    def text(self, column: str) -> str:
        value = self.required(column)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return str(value)
        if not isinstance(value, str):
            found = "empty" if value is None else reprlib.repr(value)
            raise self.error(f"{column!r} is {found}, but must be text.")
        if len(value) > limits.MOST_TEXT_CHARACTERS:
            raise self.error(
                f"{column!r} is longer than {limits.MOST_TEXT_CHARACTERS:,} characters. Split it."
            )
        return value

    def all_texts(self) -> dict[str, str]:
        """The texts of a row of any task, by column."""
        named = [columns for columns in self.columns.texts if self.columns.renames.keys() & columns]
        for columns in named or self.columns.texts:
            if present := [column for column in columns if self.optional(column) is not None]:
                return {column: self.text(column) for column in present}
        return {"text": self.text("text")}

    @property
    def id(self) -> object:
        given = self.optional("id")
        if isinstance(given, Integral):
            return int(given)
        # An id is written back as JSON, which has no dates, bytes or infinity.
        is_number = isinstance(given, float) and math.isfinite(given)
        is_json = is_number or isinstance(given, str | list | dict)
        return self.position if given is None or given == "" else given if is_json else str(given)

    @property
    def lang(self) -> str:
        given = self.optional("lang")
        return standard_code(str(given)) if given and str(given).strip() else self.default_lang
