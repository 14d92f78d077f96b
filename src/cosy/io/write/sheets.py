"""Rows to a file of the kind that its name says. No cell becomes a formula."""

import csv
import os
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from cosy.errors import CosyError, listed
from cosy.io.write.files import replacing
from cosy.io.write.json_text import as_text, json_text

Cells = Mapping[str, object]

SUFFIXES = (".xlsx", ".csv", ".tsv", ".parquet", ".jsonl")

_FORMULA = re.compile(r"'*\s*[=+@-].", re.DOTALL)
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")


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

    They wait on disk until every column is known. If reading them fails, those so far are kept.
    """
    own_names: dict[str, None] = {}
    our_names = dict.fromkeys(ours)
    with tempfile.TemporaryFile() as waiting:
        count = 0

        def waited() -> Iterator[tuple[Cells, Cells]]:
            waiting.seek(0)
            return (pickle.load(waiting) for _ in range(count))

        try:
            for own, added in rows:
                # Columns of one name differ only as objects, which pickling would forget.
                own_names.update(dict.fromkeys(own))
                our_names.update(dict.fromkeys(added))
                places = {name: at for at, name in enumerate(own_names)}
                pickle.dump(({places[name]: own[name] for name in own}, added), waiting)
                count += 1
        except (CosyError, KeyboardInterrupt) as error:
            if not count:
                raise
            part = path.with_suffix(f".partial{path.suffix}")
            with suppress(CosyError):
                _write(part, list(own_names), list(our_names), waited)
            if isinstance(error, CosyError):
                raise CosyError(f"{error} The {count:,} rows before it are in {part}.") from None
            raise
        _write(path, list(own_names), list(our_names), waited)


def _write(
    path: Path, own: list[str], ours: list[str], rows: Callable[[], Iterator[tuple[Any, Cells]]]
) -> None:
    header = list(map(str, own))
    for name in ours:
        while name.casefold() in (other.strip().casefold() for other in header):
            name = f"predicted_{name}"
        header.append(name)

    def table() -> Iterator[list[object]]:
        for cells, added in rows():
            yield [*map(cells.get, range(len(own))), *map(added.get, ours)]

    with replacing(path) as unfinished:
        match path.suffix.lower():
            case ".xlsx":  # these two libraries are slow to import
                from cosy.io.write.workbook import write_workbook

                write_workbook(unfinished, header, table())
            case ".parquet":
                from cosy.io.write.parquet import write_parquet

                write_parquet(unfinished, header, table)
            case ".jsonl":
                with unfinished.open("w", encoding="utf-8", errors="backslashreplace") as file:
                    for cells, added in rows():
                        named = {header[at]: value for at, value in cells.items()}
                        named |= {header[len(own) + ours.index(k)]: v for k, v in added.items()}
                        file.write(json_text(named))
            case suffix:
                _write_delimited(unfinished, header, table(), "\t" if suffix == ".tsv" else ",")


def _write_delimited(
    path: Path, header: list[str], table: Iterable[Sequence[object]], separator: str
) -> None:
    # Without a byte order mark, Excel garbles all but ASCII.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        # Only a quoted header shows a reader that the quotes of a TSV are not text.
        quoting: Literal[0, 1] = csv.QUOTE_ALL if separator == "\t" else csv.QUOTE_MINIMAL
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        writer.writerows(map(_guarded, cells) for cells in chain([header], table))


def _guarded(value: object) -> str:
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
