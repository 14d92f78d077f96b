"""Reads data sets of the Hugging Face Hub, given by name or as `datasets` objects."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cosy.errors import CosyError, first_line, listed
from cosy.io.read.languages import language_of_config
from cosy.io.read.origins import ArrowBatch, TableRow
from cosy.io.read.rows import Record

HUB_PREFIX = "hf:"

# A colon after a drive letter, or inside a slice such as `train[:100]`, separates nothing.
_SEPARATOR = re.compile(r"(?<!^[A-Za-z]):(?![^\[]*\])")
_USUAL_SPLITS = {"train": ("train",), "dev": ("validation", "dev"), "test": ("test",)}


def hub_records(name: str, role: str) -> tuple[Iterator[Record], str]:
    """Return the records of `hf:ID[:CONFIG[:SPLIT]]`, and their language."""
    parts = _SEPARATOR.split(name.removeprefix(HUB_PREFIX), maxsplit=2)
    dataset_id, config, split = [*parts, "", ""][:3]
    try:
        import datasets
    except ImportError:
        raise CosyError(f"{name} needs the `datasets` library: pip install datasets") from None
    try:
        loaded = datasets.load_dataset(dataset_id, config or None, split=split or None)
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        raise CosyError(
            f"{name} cannot be loaded ({first_line(error)}). The form is hf:ID[:CONFIG[:SPLIT]]."
        ) from None
    if not split:
        usual = [split for split in _USUAL_SPLITS[role] if split in loaded]
        # A lone `train` split is never scored unless it is named.
        only = list(loaded) if len(loaded) == 1 and "train" not in loaded else []
        if not (usual or only):
            raise CosyError(
                f"{name} has the splits {listed(map(str, loaded))}. Name one, as in "
                f"{HUB_PREFIX}{dataset_id}:{config}:{next(iter(loaded), 'SPLIT')}."
            )
        loaded = loaded[(usual or only)[0]]
    numbered = enumerate(dataset_rows(loaded), start=1)
    return ((f"{name}, row {number}", row) for number, row in numbered), language_of_config(config)


def dataset_rows(dataset: Any) -> Iterator[Mapping[str, Any]]:
    classes = class_names_of_schema(dataset.features.arrow_schema) if dataset.features else {}
    return (with_class_names(row, classes) for row in dataset.with_format(None))


def class_names_of_schema(schema: Any) -> dict[str, list[str]]:
    """Return the class names that an Arrow table from the Hub stores for its numbered labels."""
    try:
        classes = {}
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for column, feature in features.items():
            match feature:
                case {"names": names} | {"feature": {"names": names}} | [{"names": names}]:
                    classes[column] = list(names)
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}
    return classes


def with_class_names(row: dict[str, Any], classes: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Replace label numbers by names, since data sets number the same labels differently."""
    return row | {column: _named(row[column], classes[column]) for column in classes.keys() & row}


def batch_rows(batch: Any, classes: Mapping[str, Sequence[str]]) -> Iterator[TableRow]:
    origin = ArrowBatch(batch)
    for number, row in enumerate(batch.to_pylist()):
        yield TableRow(with_class_names(row, classes).items(), origin, number)


def _named(value: object, names: Sequence[str]) -> object:
    """Return the class name of a label number, or None for -1."""
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    if isinstance(value, int) and value < len(names):
        return names[value] if value >= 0 else None
    return value
