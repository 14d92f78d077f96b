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
    """Write the rows. A column whose values have no common type is written as text."""
    types = _types(len(header), table)
    schema = pyarrow.schema(_fields(header, types))
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for columns in _in_groups(table):
            writer.write_batch(pyarrow.record_batch(_arrays(columns, types), schema=schema))


def are_all_rows(batches: Iterable[Any], count: int) -> bool:
    """Return whether the batches make one table with `count` rows."""
    shapes = [(batch.schema, len(batch)) for batch in batches]
    is_one_table = all(schema.equals(shapes[0][0]) for schema, _ in shapes)
    return is_one_table and sum(length for _, length in shapes) == count > 0


def write_beside(path: Path, batches: Iterable[Any], header: Sequence[str], table: Table) -> None:
    """Write the batches unchanged, with the table's columns after theirs."""
    types, original = _types(len(header), table), next(iter(batches)).schema
    schema = pyarrow.schema([*original, *_fields(header, types)], original.metadata)
    rows = table()
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for batch in batches:
            added = _arrays(zip(*islice(rows, len(batch)), strict=True), types)
            writer.write_batch(pyarrow.record_batch([*batch.columns, *added], schema=schema))


def _types(width: int, table: Table) -> list[Any]:
    """Infer each column's type, or None for a column that must be text."""
    types: list[Any] = [pyarrow.null()] * width
    for columns in _in_groups(table):
        types = list(map(_widened, types, columns))
    return types


def _fields(header: Sequence[str], types: Sequence[Any]) -> list[Any]:
    pairs = zip(header, types, strict=True)
    return [pyarrow.field(name, pyarrow.string() if kind is None else kind) for name, kind in pairs]


def _arrays(columns: Iterable[Sequence[object]], types: Sequence[Any]) -> list[Any]:
    return [
        pyarrow.array(list(map(_text, values)), pyarrow.string())
        if kind is None
        else pyarrow.array(values, kind)
        for values, kind in zip(columns, types, strict=True)
    ]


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
