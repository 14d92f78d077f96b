"""DATA, in any of its forms, to rows."""

import os
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from cosy import progress
from cosy.errors import CosyError, listed
from cosy.io.read.columns import Columns
from cosy.io.read.files import display_name, expand
from cosy.io.read.hub_data import HUB_PREFIX, dataset_rows, load_hub_data
from cosy.io.read.languages import UNDETERMINED, language_of_file, standard_code
from cosy.io.read.records import read_records
from cosy.io.read.rows import Record, Row

Data: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]


@dataclass(frozen=True)
class Source:
    """One file, or one collection of rows. Its rows can be read once, which fills `remarks`."""

    name: str
    rows: Iterator[Row]
    remarks: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, kw_only=True)
class Reader:
    """`lang` is for rows with no language."""

    columns: Columns
    lang: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)

    def sources(self, data: Data, role: str = "test", *, plain_text: bool = False) -> list[Source]:
        """Files, globs, Hub names or rows, or a list of those. `role` picks a Hub split."""
        if isinstance(data, str | os.PathLike):
            return self._named(data, role, plain_text=plain_text)
        items = _items(data)
        if not items or any(isinstance(item, Mapping) for item in items):
            return [self._in_memory(items, plain_text=plain_text)]
        return [
            source for item in items for source in self.sources(item, role, plain_text=plain_text)
        ]

    def inputs(self, data: Data) -> Iterator[Row]:
        """Rows to predict or parse. Here a string in a list is a text, never a file."""
        if isinstance(data, str | os.PathLike):
            return _all_rows(self._named(data, "test", plain_text=True, may_be_text=True))
        return self._in_memory(_items(data), plain_text=True).rows

    def _named(
        self,
        data: str | os.PathLike[str],
        role: str,
        *,
        plain_text: bool,
        may_be_text: bool = False,
    ) -> list[Source]:
        if isinstance(data, str) and data.startswith(HUB_PREFIX):
            dataset, lang = load_hub_data(data, role)
            numbered = enumerate(dataset_rows(dataset), start=1)
            rows = ((f"{data}, row {number}", row) for number, row in numbered)
            return [Source(data, self._rows(rows, lang, plain_text))]
        sources = []
        for path in expand(data, may_be_text=may_be_text):
            remarks: Counter[str] = Counter()
            records = read_records(path, self.columns, remarks, plain_text=plain_text)
            in_file = self._rows(records, language_of_file(path), plain_text)
            sources.append(Source(display_name(path), in_file, remarks))
        return sources

    def _in_memory(self, items: list[Any], *, plain_text: bool) -> Source:
        records = ((f"rows[{index}]", item) for index, item in enumerate(items))
        return Source("the rows given", self._rows(records, UNDETERMINED, plain_text))

    def _rows(self, records: Iterable[Record], lang: str, plain_text: bool) -> Iterator[Row]:
        lang = standard_code(self.lang) if self.lang else lang
        as_given = self.columns.renamed({})
        for position, (place, content) in enumerate(records):
            if plain_text and isinstance(content, str):
                yield Row({"text": content}, place, position, lang, as_given)
            elif isinstance(content, Mapping):
                yield Row(content, place, position, lang, self.columns)
            else:
                raise CosyError(
                    f"{place}: found {reprlib.repr(content)}, but a row must be an object "
                    'such as {"text": "...", "label": "..."}.'
                )


def _all_rows(sources: list[Source]) -> Iterator[Row]:
    for source in sources:
        yield from source.rows
        progress.warn_of(source.name, source.remarks)


def _items(data: Any) -> list[Any]:
    """Other libraries' tables are known by their methods, so that none need be installed."""
    if isinstance(data, Mapping):
        if hasattr(data, "with_format"):
            raise CosyError(f"This data set has the splits {listed(map(str, data))}. Pass one.")
        return [data]
    if hasattr(data, "features") and hasattr(data, "with_format"):
        return list(dataset_rows(data))
    for method in ("to_dicts", "to_pylist"):  # Polars and Arrow
        if hasattr(data, method):
            return list(getattr(data, method)())
    if hasattr(data, "columns") and hasattr(data, "notna"):  # pandas
        return list(data.astype(object).where(data.notna(), None).to_dict("records"))
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise CosyError(f"Expected a file, a glob or rows, but got {reprlib.repr(data)}.")
    return list(data)
