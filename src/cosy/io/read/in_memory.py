"""Rows that a Python caller holds. Other libraries' tables are known by their methods, so that
none need be installed."""

from collections.abc import Iterable, Mapping, Sized
from typing import Any

from cosy.errors import CosyError, listed, quoted
from cosy.io.read.hub_data import batch_rows, class_names_of_schema, dataset_rows


def items_of(data: Any) -> list[Any]:
    """As plain Python values, with None for what is missing."""
    return list(map(_plain, _items(data)))


def is_texts_and_answers(data: object) -> bool:
    """Whether it has the form of scikit-learn's `(X, y)`."""
    return (
        isinstance(data, tuple)
        and len(data) == 2
        and all(
            isinstance(part, Sized) and not isinstance(part, str | bytes | Mapping) for part in data
        )
    )


def _plain(value: Any, depth: int = 0) -> Any:
    if type(value).__name__ in {"NAType", "NaTType"} or (
        isinstance(value, float) and value != value
    ):
        return None
    if depth:
        return str(value) if isinstance(value, str) else value
    if type(value).__module__ == "numpy":
        names = getattr(value.dtype, "names", None)
        value = dict(zip(names, value.tolist(), strict=True)) if names else value.tolist()
    if type(value) is dict:
        return {name: _plain(cell, 1) for name, cell in value.items()}
    return [_plain(cell, 1) for cell in value] if isinstance(value, list | tuple) else value


def _items(data: Any) -> list[Any]:
    if isinstance(data, Mapping):
        if hasattr(data, "with_format"):
            raise CosyError(f"This data set has the splits {listed(map(str, data))}. Pass one.")
        return _rows_of_columns(data) if _holds_columns(data) else [data]
    if hasattr(data, "features") and hasattr(data, "with_format"):
        return list(dataset_rows(data))
    if hasattr(data, "to_dicts"):  # Polars
        return list(data.to_dicts())
    if hasattr(data, "to_pylist"):  # Arrow
        if not hasattr(data, "schema"):
            return list(data.to_pylist())
        classes = class_names_of_schema(data.schema)
        batches = data.to_batches() if hasattr(data, "to_batches") else [data]
        return [row for batch in batches for row in batch_rows(batch, classes)]
    if hasattr(data, "notna"):  # pandas
        filled = data.astype(object).where(data.notna(), None)
        return list(filled.to_dict("records") if hasattr(data, "columns") else filled)
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise CosyError(f"Expected a file, a glob or rows, but got {quoted(data)}.")
    return list(data)


def _holds_columns(data: Mapping[Any, Any]) -> bool:
    """One row of tokens and tags is made of lists too."""
    values = [data[name] for name in data]
    if not values or any(isinstance(v, str | Mapping) or not isinstance(v, Sized) for v in values):
        return False
    return not any(isinstance(token, str) for token in data.get("tokens", ()))


def _rows_of_columns(data: Mapping[Any, Any]) -> list[Any]:
    columns = {name: list(data[name]) for name in data}
    if len(set(map(len, columns.values()))) > 1:
        raise CosyError(f"The columns {listed(columns)} differ in length. Make them the same.")
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
