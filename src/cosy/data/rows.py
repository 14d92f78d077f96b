"""A row as the user gave it, with the place that an error should name."""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass

from cosy.data.languages import standard_code
from cosy.errors import CosyError, listed

# Each column that some task reads, and the other names under which it is found.
COLUMNS: dict[str, tuple[str, ...]] = {
    "id": (),
    "lang": ("language",),
    "label": ("gold_label",),
    "premise": ("sentence1",),
    "hypothesis": ("sentence2",),
    "text": ("sentence1", "sentence"),
    "text_pair": ("sentence2",),
    "context": (),
    "question": (),
    "answers": ("answer",),
}
_TEXT_COLUMNS = (("text", "text_pair"), ("premise", "hypothesis"), ("context", "question"))

_ABSENT = object()


@dataclass(frozen=True, slots=True)
class Row:
    fields: Mapping[str, object]
    place: str
    position: int
    default_lang: str
    renames: Mapping[str, str]

    def error(self, problem: str) -> CosyError:
        return CosyError(f"{self.place}: {problem}")

    def _find(self, column: str) -> object:
        names = (self.renames[column],) if column in self.renames else (column, *COLUMNS[column])
        for name in names:
            if name in self.fields:
                return self.fields[name]
            for key, value in self.fields.items():
                if str(key).strip().lower() == name.strip().lower():
                    return value
        return _ABSENT

    def required(self, column: str) -> object:
        """The value, which may be None; a missing column is an error."""
        value = self._find(column)
        if value is _ABSENT:
            name, found = self.renames.get(column, column), listed(self.fields) or "no columns"
            raise self.error(
                f"no {name!r} among {found}. If it has another name, pass --column {column}=NAME."
            )
        return None if isinstance(value, float) and math.isnan(value) else value

    def optional(self, column: str) -> object:
        # A column that the user has named must be there, or a typing slip would drop it.
        if column not in self.renames and self._find(column) is _ABSENT:
            return None
        return self.required(column)

    def text(self, column: str) -> str:
        value = self.required(column)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return str(value)
        if not isinstance(value, str):
            found = "empty" if value is None else reprlib.repr(value)
            raise self.error(f"{column!r} is {found}, but must be text.")
        return value

    def all_texts(self) -> dict[str, str]:
        """The texts of a row of any task, by column."""
        named = [columns for columns in _TEXT_COLUMNS if self.renames.keys() & columns]
        for columns in named or _TEXT_COLUMNS:
            if present := [column for column in columns if self.optional(column) is not None]:
                return {column: self.text(column) for column in present}
        return {"text": self.text("text")}

    @property
    def id(self) -> object:
        given = self.optional("id")
        return self.position if given is None else given

    @property
    def lang(self) -> str:
        given = self.optional("lang")
        return standard_code(str(given)) if given and str(given).strip() else self.default_lang
