"""Data sets of the Hub, by name or as `datasets` objects."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cosy.errors import CosyError, first_line, listed
from cosy.io.read.languages import language_of_config
from cosy.io.read.origins import ArrowBatch, TableRow

HUB_PREFIX = "hf:"

# A colon after a drive letter, or inside a slice such as `train[:100]`, separates nothing.
_SEPARATOR = re.compile(r"(?<!^[A-Za-z]):(?![^\[]*\])")
_USUAL_SPLITS = {"train": ("train",), "dev": ("validation", "dev"), "test": ("test",)}


def load_hub_data(name: str, role: str) -> tuple[Any, str]:
    """The rows of `hf:ID[:CONFIG[:SPLIT]]` and their language. `role` is train, dev or test."""
    parts = _SEPARATOR.split(name.removeprefix(HUB_PREFIX), maxsplit=2)
    identity, config, split = [*parts, "", ""][:3]
    try:
        import datasets
    except ImportError:
        raise CosyError(f"{name} needs the `datasets` library: pip install datasets") from None
    try:
        loaded = datasets.load_dataset(identity, config or None, split=split or None)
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
                f"{HUB_PREFIX}{identity}:{config}:{next(iter(loaded), 'SPLIT')}."
            )
        loaded = loaded[(usual or only)[0]]
    return loaded, language_of_config(config)


def dataset_rows(dataset: Any) -> Iterator[Mapping[str, Any]]:
    features = {
        name: getattr(own, "feature", own) for name, own in (dataset.features or {}).items()
    }
    classes = {name: own.names for name, own in features.items() if hasattr(own, "int2str")}
    return (with_class_names(row, classes) for row in dataset.with_format(None))


def class_names_of_schema(schema: Any) -> dict[str, list[str]]:
    """An Arrow table from the Hub stores labels as numbers, and their names beside them."""
    try:
        classes = {}
        for column, feature in json.loads(schema.metadata[b"huggingface"])["info"][
            "features"
        ].items():
            match feature:
                case {"names": names} | {"feature": {"names": names}} | [{"names": names}]:
                    classes[column] = list(names)
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}
    return classes


def with_class_names(row: dict[str, Any], classes: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Data sets number the same labels in different orders, so names are used."""
    return row | {column: _named(row[column], classes[column]) for column in classes.keys() & row}


def batch_rows(batch: Any, classes: Mapping[str, Sequence[str]]) -> Iterator[TableRow]:
    origin = ArrowBatch(batch)
    for number, row in enumerate(batch.to_pylist()):
        yield TableRow(with_class_names(row, classes).items(), origin, number)


def _named(value: object, names: Sequence[str]) -> object:
    """-1 is none."""
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    if isinstance(value, int) and value < len(names):
        return names[value] if value >= 0 else None
    return value
