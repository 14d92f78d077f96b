"""Writes rows to a file in the format of its suffix. No cell becomes a formula."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from cosy.blocks import Block
from cosy.errors import CosyError, listed
from cosy.io.formulas import any_could_run
from cosy.io.read.origins import ArrowBatch, DelimitedFile, Origin, TableBlock, Worksheet, block_of
from cosy.io.spool import Spool
from cosy.io.write.delimited import write_delimited
from cosy.io.write.files import cannot_write, replacing
from cosy.io.write.json_text import as_texts, json_text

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
    """Write rows of the user's cells and added ones, as `write_blocks` does."""
    write_blocks(path, ((block_of([cells]), Block.of([more])) for cells, more in rows), added)


def write_blocks(path: Path, blocks: Iterable[tuple[Block, Block]], added: Sequence[str]) -> None:
    """Write blocks of the user's cells beside added ones. The columns `added` are always written.

    Rows from a table of the same format keep its separator, workbook or column types. If reading
    them fails, the rows so far are saved in a partial file.
    """
    try:
        with closing(_Sheet(path.suffix.lower(), added)) as sheet:
            try:
                for cells, added_cells in blocks:
                    sheet.append(cells, added_cells)
            except (CosyError, KeyboardInterrupt) as error:
                if not sheet.size:
                    raise
                part = _partial_name(path)
                with suppress(CosyError), replacing(part, like=path) as unfinished:
                    sheet.write(unfinished)
                if isinstance(error, CosyError) and part.exists():
                    kept = f"The {sheet.size:,} rows before it are in {part}."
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
        self._blocks: Spool[tuple[Sequence[int], Block, Block]] = Spool()  # with their numbers
        self._suffix, self.size = suffix, 0
        self._columns: dict[str, None] = {}
        self._added = dict.fromkeys(added)
        self._origin: Origin | None = None  # where the last row came from
        self._has_one_origin = True
        self._has_formulas = False
        self._batches: Spool[Any] = Spool()

    def append(self, cells: Block, added: Block) -> None:
        origin, numbers = (
            (cells.origin, cells.numbers) if isinstance(cells, TableBlock) else (None, ())
        )
        if not self.size or origin != self._origin:
            self._has_one_origin, self._origin = not self.size, origin
            if isinstance(origin, ArrowBatch) and self._suffix == ".parquet":
                self._batches.append(origin.batch)
        self._columns.update(dict.fromkeys(cells.columns))
        self._added.update(dict.fromkeys(added.columns))
        self._blocks.append((numbers, self._kept(cells), self._kept(added)))
        self.size += len(cells)

    def _kept(self, block: Block) -> Block:
        """Return the cells in the form that the file needs, without their origin."""
        if self._suffix not in {".csv", ".tsv"}:
            return Block(block.columns, len(block))
        texts = {name: as_texts(values) for name, values in block.columns.items()}
        self._has_formulas = self._has_formulas or any(map(any_could_run, texts.values()))
        return Block(texts, len(block))

    def close(self) -> None:
        self._blocks.close()
        self._batches.close()

    def write(self, path: Path) -> None:
        origin, header = self._origin if self._has_one_origin else None, self._header()
        added_names = header[len(self._columns) :]
        match self._suffix:  # the libraries for xlsx and Parquet are slow to import
            case ".xlsx" if isinstance(origin, Worksheet):
                from cosy.io.write.added_columns import write_with_columns

                numbers = chain.from_iterable([numbers for numbers, *_ in self._blocks])
                rows = dict(zip(numbers, self._added_table(), strict=True))
                write_with_columns(path, origin, {origin.header_row: added_names, **rows})
            case ".xlsx":
                from cosy.io.write.workbook import write_workbook

                write_workbook(path, header, self._table())
            case ".parquet":
                from cosy.io.write.parquet import are_all_rows, write_beside, write_parquet

                if are_all_rows(self._batches, self.size):
                    write_beside(path, self._batches, added_names, self._added_table)
                else:
                    write_parquet(path, header, self._table)
            case ".jsonl":
                renamed = dict(zip(self._added, added_names, strict=True))
                with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
                    for _, cells, added in self._blocks:
                        named = {str(name): values for name, values in cells.columns.items()}
                        named |= {renamed[key]: values for key, values in added.columns.items()}
                        file.writelines(map(json_text, Block(named, len(cells))))
            case suffix:
                kept = origin.csv_separator if isinstance(origin, DelimitedFile) else ","
                separator = "\t" if suffix == ".tsv" else kept
                write_delimited(path, header, self._by_column(""), separator, self._has_formulas)

    def _header(self) -> list[str]:
        header = list(map(str, self._columns))
        for name in self._added:
            while name.casefold() in (other.strip().casefold() for other in header):
                name = f"predicted_{name}"
            header.append(name)
        return header

    def _by_column(self, absent: object = None) -> Iterator[list[Sequence[Any]]]:
        for _, cells, added in self._blocks:
            blank = [absent] * len(cells)
            own = [cells.columns.get(name, blank) for name in self._columns]
            yield own + [added.columns.get(name, blank) for name in self._added]

    def _table(self, first: int = 0) -> Iterator[list[object]]:
        """Yield each row, from the column with that index on."""
        for columns in self._by_column():
            yield from (list(row[first:]) for row in zip(*columns, strict=True))

    def _added_table(self) -> Iterator[list[object]]:
        return self._table(len(self._columns))
