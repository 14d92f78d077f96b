"""Reads CLINC's one file, which holds `[text, label]` pairs under the name of each split."""

from collections.abc import Iterator
from typing import Any

from cosy.errors import CosyError, listed
from cosy.io.read.files import OpenFile
from cosy.io.read.rows import Record

_SPLITS = {"train": "train", "dev": "val", "test": "test"}


def is_clinc(document: dict[str, Any]) -> bool:
    return bool(document) and all(
        name.removeprefix("oos_") in _SPLITS.values() and isinstance(rows, list)
        for name, rows in document.items()
    )


def clinc_records(document: dict[str, list[Any]], file: OpenFile) -> Iterator[Record]:
    """Read only the split for the file's role, so that test rows are never trained on."""
    if (split := _SPLITS[file.role]) not in document:
        raise CosyError(f"{file.name} has no {split!r} among {listed(document)}. Leave it out.")
    file.read_as(f"CLINC, and only its split {split!r}")
    for number, pair in enumerate(document[split], start=1):
        is_pair = isinstance(pair, list) and len(pair) == 2
        fields = {"text": pair[0], "label": pair[1]} if is_pair else pair
        yield f"{file.name}, {split} item {number}", fields
