"""The records in a Parquet or Arrow file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from cosy.errors import CosyError, first_line
from cosy.io.read import limits
from cosy.io.read.files import OpenFile
from cosy.io.read.hub_data import batch_rows, class_names_of_schema
from cosy.io.read.rows import Record

_ROWS_PER_BATCH = 1024
_ROWS_PER_COUNT = 65_536


def parquet_records(file: OpenFile) -> Iterator[Record]:
    with file.seekable() as stream, _faults_named(file, "Parquet"):
        most = limits.most_expanded_bytes(stream.seek(0, os.SEEK_END))
        if any(size > most for size in _growing_size(stream)):
            raise limits.expands_too_far(file.name, most)
        table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
        batches = table.iter_batches(_ROWS_PER_BATCH, use_threads=False)
        yield from _records(batches, table.schema_arrow, file)


def arrow_records(file: OpenFile) -> Iterator[Record]:
    is_stream = not file.stream.peek(6).startswith(b"ARROW1")
    with file.seekable() as stream, _faults_named(file, "Arrow"):
        most = limits.most_expanded_bytes(stream.seek(0, os.SEEK_END))
        stream.seek(0 if is_stream else 8)  # after its first 8 bytes, a file is a stream
        reader = pyarrow.ipc.open_stream(stream)

        def batches() -> Iterator[Any]:
            size = 0
            for batch in reader:
                size += sum(map(_size, batch.columns))
                if size > most:
                    raise limits.expands_too_far(file.name, most)
                for first in range(0, len(batch), _ROWS_PER_BATCH):
                    yield batch.slice(first, _ROWS_PER_BATCH)

        yield from _records(batches(), reader.schema, file)


@contextmanager
def _faults_named(file: OpenFile, kind: str) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise CosyError(
            f"{file.name} is not a whole {kind} file ({first_line(error)}). Copy it again."
        ) from None


def _records(batches: Iterable[Any], schema: Any, file: OpenFile) -> Iterator[Record]:
    if classes := class_names_of_schema(schema):
        file.read_as("a data set of the Hub, with its labels' names")
    rows = (row for batch in batches for row in batch_rows(batch, classes))
    for number, row in enumerate(rows, start=1):
        yield f"{file.name}, row {number}", row


def _growing_size(stream: IO[bytes]) -> Iterator[int]:
    """Ever closer bounds from below on what the file holds, the cheapest first.

    Its metadata counts the cells. A text that is stored once may stand in any number of them, so
    those are counted next, with no copy made.
    """
    metadata = pyarrow.parquet.read_metadata(stream)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    yield metadata.num_rows * limits.BYTES_OF_A_CELL
    yield sum(chunk.total_uncompressed_size + 8 * chunk.num_values for chunk in chunks)
    texts = list({own.path_in_schema for own in chunks if own.physical_type == "BYTE_ARRAY"})
    table = pyarrow.parquet.ParquetFile(stream, read_dictionary=texts, pre_buffer=False)
    size = 0
    for batch in table.iter_batches(_ROWS_PER_COUNT, use_threads=False):
        size += sum(map(_size, batch.columns))
        yield size


def _size(array: Any) -> int:
    """In bytes, with every cell holding its own text."""
    kind, types = array.type, pyarrow.types
    if types.is_dictionary(kind) and not types.is_primitive(kind.value_type):
        lengths = pyarrow.compute.binary_length(array.dictionary).cast("int64")
        return int(pyarrow.compute.sum(lengths.take(array.indices)).as_py() or 0)
    if types.is_struct(kind):
        return sum(map(_size, array.flatten()))
    if types.is_list(kind) or types.is_large_list(kind):
        return _size(array.flatten())
    return int(max(array.nbytes, 8 * len(array)))
