"""Turns the files, Hub data sets or rows that a user gives into sources of rows."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeGuard

from cosy import progress
from cosy.io.read import in_memory
from cosy.io.read.columns import Columns, name_parts
from cosy.io.read.file_lists import are_files
from cosy.io.read.files import display_name, expand, opened
from cosy.io.read.hub_data import HUB_PREFIX, hub_records
from cosy.io.read.languages import language_of_file
from cosy.io.read.layouts.annotations import recognise_tools
from cosy.io.read.layouts.class_folders import class_files, class_folder_records
from cosy.io.read.layouts.spacy import spacy
from cosy.io.read.lines import check_encoding
from cosy.io.read.origins import BlankRow
from cosy.io.read.records import file_records
from cosy.io.read.row_factory import RowFactory
from cosy.io.read.rows import Row
from cosy.io.read.runs import Run
from cosy.io.read.stretches import in_stretches

Data: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]


@dataclass(frozen=True)
class Source:
    """Holds one file or collection of rows. They can be read once, which fills `remarks`."""

    name: str
    rows: Iterator[Row]
    remarks: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, kw_only=True)
class Reader(RowFactory):
    """Reads data in any form. Without `encoding`, that of each text file is detected."""

    encoding: str | None = None

    def __post_init__(self) -> None:
        check_encoding(self.encoding)

    def for_columns(self, needed: Columns, remembered: Mapping[str, str] | None = None) -> Self:
        """Return a reader for one task's columns, and the names that a model was trained with."""
        remembered = self.columns.remembered if remembered is None else remembered
        return replace(self, columns=replace(self.columns, needed=needed, remembered=remembered))

    @property
    def column_names(self) -> dict[str, str]:
        """Return the names that a model should remember. A position applies to one file only."""
        names = {**self.columns.remembered, **self.columns.renames}
        return {
            column: name
            for column, name in names.items()
            if not all(map(str.isdecimal, name_parts(name)))
        }

    def sources(self, data: Data, role: str = "test", *, plain_text: bool = False) -> list[Source]:
        """Read a file, a glob, a Hub name or rows, or a list of those. `role` picks a split."""
        if isinstance(data, str | os.PathLike):
            return self._named(data, role, plain_text)
        items = in_memory.items_of(data)
        if not items or any(isinstance(item, Mapping) or spacy(item) for item in items):
            return [self._in_memory(items, plain_text)]
        if not plain_text and (pair := in_memory.inputs_and_answers(data)):
            source = self._in_memory(pair[0], plain_text=True)
            return [replace(source, rows=in_memory.with_answers(source.rows, pair[1]))]
        if (plain_text or isinstance(items[0], list)) and not are_files(items):
            return [self._in_memory(items, plain_text)]
        return [
            source for item in items for source in self.sources(item, role, plain_text=plain_text)
        ]

    def inputs(self, data: Data) -> Iterator[Row]:
        """Read rows to predict or parse. Here a string in a list is a text, never a file."""
        if isinstance(data, str | os.PathLike):
            return _all_rows(self._named(data, "test", plain_text=True, is_input=True))
        return self._in_memory(in_memory.items_of(data), plain_text=True).rows

    def input_runs(self, data: Data) -> Iterator[Run]:
        """Read the same rows as `inputs`, in runs of rows that are alike."""
        if not isinstance(data, str | os.PathLike):
            return in_memory.runs_of(in_memory.items_of(data), self)
        paths = [] if _is_hub_name(data) or _class_folder(data) else expand(data, may_be_text=True)
        return (
            chain.from_iterable(map(self._runs, paths)) if paths else map(Run.of, self.inputs(data))
        )

    def _runs(self, path: Path) -> Iterator[Run]:
        remarks: Counter[str] = Counter()
        with opened(path, remarks, self.encoding, live=True) as file:
            file.in_stretches = True
            records = file_records(file, self.current_columns(), plain_text=True)
            records = recognise_tools(in_stretches(records, lambda: file.has_paused), self.columns)
            for run in self.runs(records, language_of_file(path), remarks):
                yield replace(run, is_awaited=True) if file.has_paused else run
        progress.report_remarks(file.name, remarks)

    def _in_memory(self, items: list[Any], plain_text: bool) -> Source:
        remarks: Counter[str] = Counter()
        rows = in_memory.rows_of(items, self, remarks, plain_text)
        return Source("the rows given", rows, remarks)

    def _named(
        self, name: str | os.PathLike[str], role: str, plain_text: bool, is_input: bool = False
    ) -> list[Source]:
        remarks: Counter[str] = Counter()
        if _is_hub_name(name):
            records, lang = hub_records(name, role)
            rows = self.rows(recognise_tools(records, self.columns), lang, remarks, plain_text)
            return [Source(name, rows, remarks)]
        if folder := _class_folder(name):
            records = class_folder_records(folder, remarks, self.encoding)
            rows = self.rows(records, language_of_file(folder), remarks, plain_text)
            return [Source(str(folder), rows, remarks)]
        paths = expand(name, may_be_text=is_input)
        return [self._file(path, role, plain_text, is_input) for path in paths]

    def _file(self, path: Path, role: str, plain_text: bool, is_input: bool) -> Source:
        """Read a file lazily. With `is_input` every row gets a prediction, so blank ones stay."""
        remarks: Counter[str] = Counter()

        def rows() -> Iterator[Row]:
            with opened(path, remarks, self.encoding, role, live=is_input) as file:
                records = file_records(file, self.current_columns(), plain_text)
                if not is_input:
                    records = (record for record in records if not isinstance(record[1], BlankRow))
                records = recognise_tools(records, self.columns)
                for row in self.rows(records, language_of_file(path), remarks, plain_text):
                    yield replace(row, is_awaited=True) if file.has_paused else row

        return Source(display_name(path), rows(), remarks)


def _is_hub_name(name: object) -> TypeGuard[str]:
    return isinstance(name, str) and name.startswith(HUB_PREFIX)


def _class_folder(name: str | os.PathLike[str]) -> Path | None:
    folder = Path(os.path.expanduser(name))
    return folder if os.path.isdir(folder) and class_files(folder) else None


def _all_rows(sources: list[Source]) -> Iterator[Row]:
    for source in sources:
        yield from source.rows
        progress.report_remarks(source.name, source.remarks)


def file_names(data: Data) -> list[Path]:
    """Return the files that `Reader.inputs` would read for this data."""
    if not isinstance(data, str | os.PathLike) or str(data).startswith(HUB_PREFIX):
        return []
    if data == "-":
        return [Path("/dev/stdin")]
    return [] if os.path.isdir(data) else expand(data, may_be_text=True)
