"""DATA, in any of its forms, to rows."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeAlias

from cosy.data.files import display_name, expand
from cosy.data.languages import UNDETERMINED, language_of_file, standard_code
from cosy.data.records import Record, read_records
from cosy.data.rows import COLUMNS, Row
from cosy.errors import CosyError, listed

Data: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]


@dataclass(frozen=True)
class Source:
    """One file, or one collection of rows in memory. Its rows can be read once."""

    name: str
    rows: Iterator[Row]


@dataclass(frozen=True, kw_only=True)
class Reader:
    """`lang` is for rows with no language; `column` maps our names to the data's own."""

    lang: str | None = None
    column: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := self.column.keys() - COLUMNS.keys():
            raise CosyError(
                f"--column takes OURS=YOURS, and {listed(sorted(unknown))} is not one of ours: "
                f"{listed(COLUMNS)}."
            )

    def sources(self, data: Data) -> list[Source]:
        """Files, globs or rows, or a list of those."""
        if isinstance(data, str | os.PathLike):
            return self._files(data, plain_text=False)
        items = _items(data)
        if not items or any(isinstance(item, Mapping) for item in items):
            return [self._in_memory(items, plain_text=False)]
        return [source for item in items for source in self.sources(item)]

    def inputs(self, data: Data) -> Iterator[Row]:
        """Rows to predict or parse. Here a string in a list is a text, never a file."""
        if isinstance(data, str | os.PathLike):
            return chain.from_iterable(s.rows for s in self._files(data, plain_text=True))
        return self._in_memory(_items(data), plain_text=True).rows

    def _files(self, pattern: str | os.PathLike[str], *, plain_text: bool) -> list[Source]:
        return [
            Source(
                display_name(path),
                self._rows(
                    read_records(path, plain_text=plain_text), language_of_file(path), plain_text
                ),
            )
            for path in expand(pattern)
        ]

    def _in_memory(self, items: list[Any], *, plain_text: bool) -> Source:
        records = ((f"rows[{index}]", item) for index, item in enumerate(items))
        return Source("the rows given", self._rows(records, UNDETERMINED, plain_text))

    def _rows(self, records: Iterable[Record], lang: str, plain_text: bool) -> Iterator[Row]:
        lang = standard_code(self.lang) if self.lang else lang
        for position, (place, content) in enumerate(records):
            if plain_text and isinstance(content, str):
                yield Row({"text": content}, place, position, lang, {})
            elif isinstance(content, Mapping):
                yield Row(content, place, position, lang, self.column)
            else:
                raise CosyError(
                    f"{place}: found {reprlib.repr(content)}, but a row must be an object "
                    'such as {"text": "...", "label": "..."}.'
                )


def _items(data: Any) -> list[Any]:
    if isinstance(data, Mapping):
        return [data]
    if hasattr(data, "columns") and hasattr(data, "to_dict"):  # a pandas DataFrame
        return list(data.astype(object).where(data.notna(), None).to_dict("records"))
    if not isinstance(data, Iterable):
        raise CosyError(f"Expected a file, a glob or rows, but got {reprlib.repr(data)}.")
    return list(data)
