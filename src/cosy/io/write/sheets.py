"""Rows to a file of the kind that its name says. No cell becomes a formula."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

from cosy.errors import CosyError, listed
from cosy.io.read.origins import ArrowBatch, DelimitedFile, Origin, TableRow, Worksheet
from cosy.io.spool import Spool
from cosy.io.write.delimited import write_delimited
from cosy.io.write.files import cannot_write, replacing
from cosy.io.write.json_text import json_text

Cells = Mapping[str, object]

SUFFIXES = (".xlsx", ".csv", ".tsv", ".parquet", ".jsonl")


def check_sheet(path: Path, inputs: Iterable[str | Path], *, overwrite: bool) -> None:
    """Before any work is done."""
    if path.suffix.lower() not in SUFFIXES:
        raise CosyError(f"{path} must end in one of {listed(SUFFIXES)}.")
    if not path.exists():
        return
    if any(os.path.exists(name) and path.samefile(name) for name in inputs):
        raise CosyError(f"{path} is also the input. Choose another name.")
    if not overwrite:
        raise CosyError(f"{path} exists, and may hold somebody's labels. Pass --overwrite.")


def write_sheet(path: Path, rows: Iterable[tuple[Cells, Cells]], ours: Sequence[str] = ()) -> None:
    """Each row is the user's own cells and then ours, of which `ours` are always written.

    Rows that come from a table of the same kind keep its separator, workbook or column types.
    If reading them fails, those so far are kept.
    """
    try:
        with closing(_Sheet(path.suffix.lower(), ours)) as sheet:
            try:
                for own, added in rows:
                    sheet.append(own, added)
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
    """The rows wait on disk until every column is known."""

    def __init__(self, suffix: str, ours: Sequence[str]) -> None:
        self.rows: Spool[tuple[int, dict[str, object], Cells]] = Spool()
        self._suffix = suffix
        self._own: dict[str, None] = {}
        self._ours = dict.fromkeys(ours)
        self._origin: Origin | None = None  # of the last row
        self._has_one_origin = True
        self._batches: Spool[Any] = Spool()

    def append(self, own: Cells, added: Cells) -> None:
        origin, number = (own.origin, own.number) if isinstance(own, TableRow) else (None, 0)
        if not self.rows or origin != self._origin:
            self._has_one_origin, self._origin = not self.rows, origin
            if isinstance(origin, ArrowBatch) and self._suffix == ".parquet":
                self._batches.append(origin.batch)
        self._own.update(dict.fromkeys(own))
        self._ours.update(dict.fromkeys(added))
        self.rows.append((number, dict(own), added))

    def close(self) -> None:
        self.rows.close()
        self._batches.close()

    def write(self, path: Path) -> None:
        origin, header = self._origin if self._has_one_origin else None, self._header()
        our_names = header[len(self._own) :]
        match self._suffix:  # the libraries for xlsx and Parquet are slow to import
            case ".xlsx" if isinstance(origin, Worksheet):
                from cosy.io.write.added_columns import write_with_columns

                numbers = (number for number, *_ in self.rows)
                cells = dict(zip(list(numbers), self._our_table(), strict=True))
                write_with_columns(path, origin, {origin.header_row: our_names, **cells})
            case ".xlsx":
                from cosy.io.write.workbook import write_workbook

                write_workbook(path, header, self._table())
            case ".parquet":
                from cosy.io.write.parquet import are_all_rows, write_beside, write_parquet

                if are_all_rows(self._batches, len(self.rows)):
                    write_beside(path, self._batches, our_names, self._our_table)
                else:
                    write_parquet(path, header, self._table)
            case ".jsonl":
                renamed = dict(zip(self._ours, our_names, strict=True))
                with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
                    for _, own, added in self.rows:
                        named = {str(name): value for name, value in own.items()}
                        file.write(json_text(named | {renamed[key]: added[key] for key in added}))
            case ".csv" if isinstance(origin, DelimitedFile) and origin.is_csv:
                write_delimited(path, header, self._table, origin.separator)
            case suffix:
                write_delimited(path, header, self._table, "\t" if suffix == ".tsv" else ",")

    def _header(self) -> list[str]:
        header = list(map(str, self._own))
        for name in self._ours:
            while name.casefold() in (other.strip().casefold() for other in header):
                name = f"predicted_{name}"
            header.append(name)
        return header

    def _table(self) -> Iterator[list[object]]:
        for _, own, added in self.rows:
            yield [*map(own.get, self._own), *map(added.get, self._ours)]

    def _our_table(self) -> Iterator[list[object]]:
        return (list(map(added.get, self._ours)) for *_, added in self.rows)
