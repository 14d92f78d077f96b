"""The records in a Parquet file."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow
import pyarrow.parquet

from cosy.errors import CosyError, first_line
from cosy.io.read.files import OpenFile
from cosy.io.read.hub_data import with_class_names
from cosy.io.read.rows import Record

_ROWS_PER_BATCH = 1024


def parquet_records(file: OpenFile) -> Iterator[Record]:
    with file.seekable() as stream:
        try:
            table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
            classes = _class_names(table.schema_arrow.metadata)
            batches = table.iter_batches(_ROWS_PER_BATCH, use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                yield f"{file.name}, row {number}", with_class_names(row, classes)
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise CosyError(
                f"{file.name} is not a whole Parquet file ({first_line(error)}). Copy it again."
            ) from None


def _class_names(metadata: Any) -> dict[str, list[str]]:
    """A file from the Hub stores labels as numbers, and their names beside them."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        return {
            column: list(feature["names"])
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}
