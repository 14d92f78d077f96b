"""Writes rows to a Parquet file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from cosy.io.write.json_text import as_text

Table = Callable[[], Iterator[list[object]]]  # each call iterates over the rows again

_ROWS_PER_GROUP = 16_384


def write_parquet(path: Path, header: Sequence[str], table: Table) -> None:
    schema = _schema(header, table)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for columns in _in_groups(table):
            arrays = list(map(_array, columns, schema.types))
            writer.write_batch(pyarrow.record_batch(arrays, schema=schema))


def are_all_rows(batches: Iterable[Any], count: int) -> bool:
    """Return whether the batches make one table with `count` rows."""
    shapes = [(batch.schema, len(batch)) for batch in batches]
    is_one_table = all(schema.equals(shapes[0][0]) for schema, _ in shapes)
    return is_one_table and sum(length for _, length in shapes) == count > 0


def write_beside(path: Path, batches: Iterable[Any], header: Sequence[str], table: Table) -> None:
    """Write the batches unchanged, with the table's columns after theirs."""
    original, added = next(iter(batches)).schema, _schema(header, table)
    schema, rows = pyarrow.schema([*original, *added], original.metadata), table()
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for batch in batches:
            arrays = map(_array, zip(*islice(rows, len(batch)), strict=True), added.types)
            writer.write_batch(pyarrow.record_batch([*batch.columns, *arrays], schema=schema))


def _schema(header: Sequence[str], table: Table) -> Any:
    """Infer each column's type. A column whose values have no common type is text."""
    types = [pyarrow.null()] * len(header)
    for columns in _in_groups(table):
        types = list(map(_widened, types, columns))
    types = [pyarrow.string() if kind is None else kind for kind in types]
    return pyarrow.schema(zip(header, types, strict=True))


def _array(values: Sequence[object], kind: Any) -> Any:
    return pyarrow.array(list(map(_text, values)) if kind == pyarrow.string() else values, kind)


def _in_groups(table: Table) -> Iterator[list[Sequence[object]]]:
    rows = table()
    while group := list(islice(rows, _ROWS_PER_GROUP)):
        yield list(zip(*group, strict=True))


def _widened(known: Any, values: Sequence[object]) -> Any:
    if known is None:
        return None
    try:
        schemas = [pyarrow.schema({"": kind}) for kind in (known, pyarrow.array(values).type)]
        unified = pyarrow.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pyarrow.ArrowException, OverflowError, TypeError, UnicodeError):
        return None
    return None if "struct<>" in str(unified) else unified  # Parquet has no empty mapping


def _text(value: object) -> str | None:
    return None if value is None else as_text(value).encode(errors="backslashreplace").decode()
