"""Rows to a Parquet file."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from cosy.io.write.json_text import as_text

_ROWS_PER_GROUP = 16_384
_FAULTS = (pyarrow.ArrowException, OverflowError, TypeError, UnicodeError)

Table = Callable[[], Iterator[list[object]]]  # goes through the rows anew at each call


def write_parquet(path: Path, header: Sequence[str], table: Table) -> None:
    """A column whose values have no one type is written as text."""
    types: list[Any] = [pyarrow.null()] * len(header)
    for columns in _in_groups(table):
        types = list(map(_widened, types, columns))
    schema = pyarrow.schema(
        zip(header, (pyarrow.string() if own is None else own for own in types), strict=True)
    )
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for columns in _in_groups(table):
            arrays = [
                pyarrow.array(list(map(_text, values)) if own is None else values, field.type)
                for own, field, values in zip(types, schema, columns, strict=True)
            ]
            writer.write_batch(pyarrow.record_batch(arrays, schema=schema))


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
