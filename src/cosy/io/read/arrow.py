"""Reads the records of a Parquet or Arrow file."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import count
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


def arrow_records(file: OpenFile, *, is_parquet: bool) -> Iterator[Record]:
    with ExitStack() as stack:
        stream: IO[bytes] = file.stream
        if not stream.seekable():
            stream = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file.stream, stream)
        check_size = partial(limits.check_expansion, file.name, stream.seek(0, os.SEEK_END))
        try:
            numbers = count(1)
            for batch in (_parquet_batches if is_parquet else _arrow_batches)(stream, check_size):
                if classes := class_names_of_schema(batch.schema):
                    file.read_as("a data set of the Hub, with its labels' names")
                for row in batch_rows(batch, classes):
                    yield f"{file.name}, row {next(numbers)}", row
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            kind = "Parquet" if is_parquet else "Arrow"
            raise CosyError(
                f"{file.name} is not a whole {kind} file ({first_line(error)}). Copy it again."
            ) from None


def _arrow_batches(stream: IO[bytes], check_size: Callable[[int], None]) -> Iterator[Any]:
    stream.seek(0)
    stream.seek(8 if stream.read(6) == b"ARROW1" else 0)  # after 8 bytes, a file is a stream
    size = 0
    for batch in pyarrow.ipc.open_stream(stream):
        size += sum(map(_size, batch.columns))
        check_size(size)
        for first in range(0, len(batch), _ROWS_PER_BATCH):
            yield batch.slice(first, _ROWS_PER_BATCH)


def _parquet_batches(stream: IO[bytes], check_size: Callable[[int], None]) -> Iterator[Any]:
    """Yield the batches, after ever closer checks of their total size, the cheapest first."""
    metadata = pyarrow.parquet.read_metadata(stream)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    check_size(metadata.num_rows * limits.BYTES_OF_A_CELL)
    check_size(sum(chunk.total_uncompressed_size + 8 * chunk.num_values for chunk in chunks))
    # A text that is stored once may fill any number of cells, so it is counted without copying.
    texts = list({chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"})
    table = pyarrow.parquet.ParquetFile(stream, read_dictionary=texts, pre_buffer=False)
    size = 0
    for batch in table.iter_batches(_ROWS_PER_COUNT, use_threads=False):
        size += sum(map(_size, batch.columns))
        check_size(size)
    table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
    yield from table.iter_batches(_ROWS_PER_BATCH, use_threads=False)


def _size(array: Any) -> int:
    """Return an array's size in bytes, as if every cell held its own copy of its text."""
    kind, types = array.type, pyarrow.types
    if types.is_dictionary(kind) and not types.is_primitive(kind.value_type):
        lengths = pyarrow.compute.binary_length(array.dictionary).cast("int64")
        return int(pyarrow.compute.sum(lengths.take(array.indices)).as_py() or 0)
    if types.is_struct(kind):
        return sum(map(_size, array.flatten()))
    if types.is_list(kind) or types.is_large_list(kind):
        return _size(array.flatten())
    return int(max(array.nbytes, 8 * len(array)))
