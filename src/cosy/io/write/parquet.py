"""Rows to a Parquet file."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from cosy.io.write.delimited import Table
from cosy.io.write.json_text import as_text

_ROWS_PER_GROUP = 16_384
_FAULTS = (pyarrow.ArrowException, OverflowError, TypeError, UnicodeError)


def write_parquet(path: Path, header: Sequence[str], table: Table) -> None:
    """A column whose values have no one type is written as text."""
    types = _types(len(header), table)
    schema = pyarrow.schema(_fields(header, types))
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for columns in _in_groups(table):
            writer.write_batch(pyarrow.record_batch(_arrays(columns, types), schema=schema))


def are_all_rows(batches: Iterable[Any], count: int) -> bool:
    """Whether they make one table with that many rows."""
    shapes = [(batch.schema, len(batch)) for batch in batches]
    is_one_table = all(schema.equals(shapes[0][0]) for schema, _ in shapes)
    return is_one_table and sum(length for _, length in shapes) == count > 0


def write_beside(path: Path, batches: Iterable[Any], header: Sequence[str], table: Table) -> None:
    """The batches as they are, with the table's columns after theirs."""
    types, own = _types(len(header), table), next(iter(batches)).schema
    schema = pyarrow.schema([*own, *_fields(header, types)], own.metadata)
    rows = table()
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for batch in batches:
            added = _arrays(zip(*islice(rows, len(batch)), strict=True), types)
            writer.write_batch(pyarrow.record_batch([*batch.columns, *added], schema=schema))


def _types(width: int, table: Table) -> list[Any]:
    """None stands for a column that must be text."""
    types: list[Any] = [pyarrow.null()] * width
    for columns in _in_groups(table):
        types = list(map(_widened, types, columns))
    return types


def _fields(header: Sequence[str], types: Sequence[Any]) -> list[Any]:
    pairs = zip(header, types, strict=True)
    return [pyarrow.field(name, pyarrow.string() if own is None else own) for name, own in pairs]


def _arrays(columns: Iterable[Sequence[object]], types: Sequence[Any]) -> list[Any]:
    return [
        pyarrow.array(list(map(_text, values)), pyarrow.string())
        if own is None
        else pyarrow.array(values, own)
        for values, own in zip(columns, types, strict=True)
    ]


def _in_groups(table: Table) -> Iterator[list[Sequence[object]]]:
    rows = table()
    while group := list(islice(rows, _ROWS_PER_GROUP)):
        yield list(zip(*group, strict=True))


def _widened(known: Any, values: Sequence[object]) -> Any:
    if known is None:
        return None
    try:
        schemas = [pyarrow.schema({"": own}) for own in (known, pyarrow.array(values).type)]
        found = pyarrow.unify_schemas(schemas, promote_options="permissive").types[0]
    except _FAULTS:
        return None
    return None if "struct<>" in str(found) else found  # Parquet has no empty mapping


def _text(value: object) -> str | None:
    return None if value is None else as_text(value).encode(errors="backslashreplace").decode()
