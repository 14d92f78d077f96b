"""Writes rows to a file in the format of its suffix. No cell becomes a formula."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

from cosy.errors import CosyError, listed
from cosy.io.formulas import could_run
from cosy.io.read.origins import ArrowBatch, DelimitedFile, Origin, TableRow, Worksheet
from cosy.io.spool import Spool
from cosy.io.write.delimited import write_delimited
from cosy.io.write.files import cannot_write, replacing
from cosy.io.write.json_text import as_text, json_text

Cells = Mapping[str, object]

SUFFIXES = (".xlsx", ".csv", ".tsv", ".parquet", ".jsonl")


def check_output_file(path: Path, inputs: Iterable[str | Path], *, overwrite: bool) -> None:
    """Check that the output file may be written, before any work is done."""
    if path.suffix.lower() not in SUFFIXES:
        raise CosyError(f"{path} must end in one of {listed(SUFFIXES)}.")
    if not path.exists():
        return
    if any(os.path.exists(name) and path.samefile(name) for name in inputs):
        raise CosyError(f"{path} is also the input. Choose another name.")
    if not overwrite:
        raise CosyError(f"{path} exists, and may hold someone's annotations. Pass --overwrite.")


def write_sheet(path: Path, rows: Iterable[tuple[Cells, Cells]], added: Sequence[str] = ()) -> None:
    """Write rows of the user's cells and added ones. The columns `added` are always written.

    Rows from a table of the same format keep its separator, workbook or column types. If reading
    them fails, the rows so far are saved in a partial file.
    """
    try:
        with closing(_Sheet(path.suffix.lower(), added)) as sheet:
            try:
                for cells, added_cells in rows:
                    sheet.append(cells, added_cells)
            except (CosyError, KeyboardInterrupt) as error:
                if not sheet.rows:
                    raise
                part = _partial_name(path)
                with suppress(CosyError), replacing(part, like=path) as unfinished:
                    sheet.write(unfinished)
                if isinstance(error, CosyError) and part.exists():
                    kept = f"The {len(sheet.rows):,} rows before it are in {part}."
                    raise CosyError(f"{error} {kept}") from None
                raise
            with replacing(path) as unfinished:
                sheet.write(unfinished)
    except OSError as error:
        raise cannot_write(path, error) from None


def _partial_name(path: Path) -> Path:
    marks = (f"-{number}" if number > 1 else "" for number in count(1))
    names = (path.with_suffix(f".partial{mark}{path.suffix}") for mark in marks)
    return next(name for name in names if not name.exists())


class _Sheet:
    """Keeps the rows on disk until every column is known."""

    def __init__(self, suffix: str, added: Sequence[str]) -> None:
        self.rows: Spool[tuple[int, dict[str, object], Cells]] = Spool()
        self._suffix = suffix
        self._columns: dict[str, None] = {}
        self._added = dict.fromkeys(added)
        self._origin: Origin | None = None  # where the last row came from
        self._has_one_origin = True
        self._has_formulas = False
        self._batches: Spool[Any] = Spool()

    def append(self, cells: Cells, added: Cells) -> None:
        origin, number = (cells.origin, cells.number) if isinstance(cells, TableRow) else (None, 0)
        if not self.rows or origin != self._origin:
            self._has_one_origin, self._origin = not self.rows, origin
            if isinstance(origin, ArrowBatch) and self._suffix == ".parquet":
                self._batches.append(origin.batch)
        self._columns.update(dict.fromkeys(cells))
        self._added.update(dict.fromkeys(added))
        if self._suffix in {".csv", ".tsv"} and not self._has_formulas:
            texts = map(as_text, [*cells.values(), *added.values()])
            self._has_formulas = any(map(could_run, texts))
        self.rows.append((number, dict(cells), added))

    def close(self) -> None:
        self.rows.close()
        self._batches.close()

    def write(self, path: Path) -> None:
        origin, header = self._origin if self._has_one_origin else None, self._header()
        added_names = header[len(self._columns) :]
        match self._suffix:  # the libraries for xlsx and Parquet are slow to import
            case ".xlsx" if isinstance(origin, Worksheet):
                from cosy.io.write.added_columns import write_with_columns

                rows = {number: [*map(added.get, self._added)] for number, _, added in self.rows}
                write_with_columns(path, origin, {origin.header_row: added_names, **rows})
            case ".xlsx":
                from cosy.io.write.workbook import write_workbook

                write_workbook(path, header, self._table())
            case ".parquet":
                from cosy.io.write.parquet import are_all_rows, write_beside, write_parquet

                if are_all_rows(self._batches, len(self.rows)):
                    write_beside(path, self._batches, added_names, self._added_table)
                else:
                    write_parquet(path, header, self._table)
            case ".jsonl":
                renamed = dict(zip(self._added, added_names, strict=True))
                with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
                    for _, cells, added in self.rows:
                        named = {str(name): value for name, value in cells.items()}
                        file.write(json_text(named | {renamed[key]: added[key] for key in added}))
            case suffix:
                kept = origin.csv_separator if isinstance(origin, DelimitedFile) else ","
                separator = "\t" if suffix == ".tsv" else kept
                write_delimited(path, header, self._table(), separator, self._has_formulas)

    def _header(self) -> list[str]:
        header = list(map(str, self._columns))
        for name in self._added:
            while name.casefold() in (other.strip().casefold() for other in header):
                name = f"predicted_{name}"
            header.append(name)
        return header

    def _table(self) -> Iterator[list[object]]:
        for _, cells, added in self.rows:
            yield [*map(cells.get, self._columns), *map(added.get, self._added)]

    def _added_table(self) -> Iterator[list[object]]:
        return (list(map(added.get, self._added)) for *_, added in self.rows)
